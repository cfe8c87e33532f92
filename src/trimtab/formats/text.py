"""Text from outside, made fit for a terminal, a log or a message."""


def safe(text: object, *, lines: bool = False) -> str:
    """Spells out whatever could forge a line, steer a terminal or reorder text. Line breaks survive with `lines`."""
    if (plain := str(text)).isprintable():
        return plain
    kept = "\n" if lines else ""
    return "".join(char if char.isprintable() or char in kept else ascii(char)[1:-1] for char in plain)
