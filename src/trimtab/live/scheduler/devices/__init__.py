"""The scheduler's writes to resource claims."""
