"""A Kubernetes scheduler, descheduler and eviction sentinel on one placement engine."""
