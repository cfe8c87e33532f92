"""The audience vote: a room chooses a node, and the next deployment goes there."""
