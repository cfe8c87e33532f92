"""Where a pod goes: kube-scheduler's framework and plugins, over arrays."""
