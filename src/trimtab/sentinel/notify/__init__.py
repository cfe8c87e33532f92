"""Telling people: what is due, how each channel words it, and delivery."""
