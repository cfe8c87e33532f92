"""The descheduler as a program: it plans, moves pods under a brake, and checks where each replacement lands."""
