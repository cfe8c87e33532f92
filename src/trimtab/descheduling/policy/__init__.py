"""The DeschedulerPolicy: its schema, how it is read, and the built-in one."""
