"""Runs the scheduler, the descheduler and the sentinel under faults, and judges them from etcd's own record."""
