"""Stage 3: the cheapest plan in the physical space."""
