"""Making moves on a live cluster, for the descheduler, `drain` and `move`."""
