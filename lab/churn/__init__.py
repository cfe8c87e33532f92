"""A closed loop of descheduler, controllers and scheduler on a real control plane, which counts what comes back."""
