"""The parts of a pod's spec, and how they are read."""
