"""`trimtab interceptor`: a webhook that puts off anybody's eviction until it costs no service."""
