"""Where volumes keep their data, and how near to it each node is."""
