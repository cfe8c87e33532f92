"""`trimtab check`: what is wrong in a policy or a scheduler configuration, or probably not meant."""
