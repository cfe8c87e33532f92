"""Moves that a person asks for from a terminal, carried out by the descheduler's own cycle."""
