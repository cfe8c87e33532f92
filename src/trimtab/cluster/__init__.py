"""The state of one cluster: node columns, pod indexes, snapshots and trials."""
