"""Offers generated pods to the real kube-scheduler and to the engine, and compares what they decide."""
