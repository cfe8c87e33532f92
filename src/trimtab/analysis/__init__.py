"""Questions about a cluster. Nothing here writes to one."""
