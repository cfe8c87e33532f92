"""The checks. Each is a pure function that returns a verdict with its evidence, or None if it cannot apply."""
