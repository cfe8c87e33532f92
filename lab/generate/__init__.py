"""Clusters of any size from a seed, with the workload mix of the recorded conformance clusters."""

from lab.generate.cluster import Generated, generate

__all__ = ["Generated", "generate"]
