"""What is done to the cluster for a move, and undone whatever becomes of it."""
