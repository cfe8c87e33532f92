"""The page's files, as the package holds them."""

from importlib.resources import files
from importlib.resources.abc import Traversable


def asset(name: str) -> Traversable:
    return files("trimtab.web") / "static" / name


def asset_names() -> list[str]:
    """Every script, style sheet and picture."""
    found = (each.name for each in (files("trimtab.web") / "static").iterdir())
    return sorted(name for name in found if name.endswith((".js", ".css", ".svg")))
