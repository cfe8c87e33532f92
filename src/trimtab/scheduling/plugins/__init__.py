"""The built-in scheduler plugins, one file each."""
