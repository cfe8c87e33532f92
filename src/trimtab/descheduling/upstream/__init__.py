"""--no-verify: picks pods as the upstream descheduler does, with no look at where they land."""
