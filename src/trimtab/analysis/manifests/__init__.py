"""Manifests that are given beside a cluster: telling them from its dump, and applying them in the engine."""
