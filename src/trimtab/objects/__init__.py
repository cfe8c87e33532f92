"""Typed Kubernetes objects, reduced to the fields that placement needs."""
