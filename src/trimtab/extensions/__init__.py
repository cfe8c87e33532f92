"""Plugins from outside trimtab: finding them, and saying what they are."""
