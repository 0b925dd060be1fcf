"""How error passes through operators, and whether a plan meets its targets."""
