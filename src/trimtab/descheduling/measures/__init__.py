"""What strategies try to lower: each measure has a value, and a change for one move."""
