"""One cycle, with no I/O: what it plans from, which moves may start, and what it makes of their ends."""
