"""`trimtab scheduler`: binds pods on a live cluster."""
