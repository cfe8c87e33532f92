"""trimtab against kube-scheduler and upstream's descheduler, on generated clusters."""
