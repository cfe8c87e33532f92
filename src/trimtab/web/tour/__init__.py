"""The tour: a small cluster, and what the engine makes of it step by step."""
