"""The plan while it is being made, and the strategies' handle on it. The only writer."""
