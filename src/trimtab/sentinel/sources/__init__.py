"""Where observations come from: metrics endpoints and files, Prometheus, and the cluster."""
