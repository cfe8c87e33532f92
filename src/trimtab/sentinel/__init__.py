"""Audits of any descheduler."""
