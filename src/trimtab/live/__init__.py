"""The long-running programs, and what they share."""
