"""What makes a computation, an edge and a plan legal. The search and `validate_plan` share it."""
