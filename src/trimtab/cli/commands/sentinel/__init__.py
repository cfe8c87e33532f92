"""`trimtab sentinel` and its subcommands."""
