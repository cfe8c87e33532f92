"""Moves that a person asks for: emptying nodes, or moving one pod. Each is a policy, run as any other."""
