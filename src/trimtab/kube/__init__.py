"""Transport to the API server: credentials, lists, watches, writes and Leases."""
