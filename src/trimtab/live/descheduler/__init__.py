"""The descheduler as a program: it plans, evicts in waves, and checks where each replacement lands."""
