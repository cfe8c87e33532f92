"""The web page and the self-contained reports."""
