"""Mappings and lists that remember the lines they were written on, so that a problem can point at one."""

from typing import Any

Path = tuple[str | int, ...]


class LocatedMap(dict[str, Any]):
    def __init__(self, line: int | None = None) -> None:
        super().__init__()
        self.line = line
        self.lines: dict[str, int | None] = {}
        self.repeated: list[str] = []

    def put(self, key: str, value: Any, line: int | None) -> None:
        self[key] = value
        self.lines[key] = line


class LocatedList(list[Any]):
    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[int, int | None] = {}

    def put(self, value: Any, line: int | None) -> None:
        self.lines[len(self)] = line
        self.append(value)


def line_of(value: Any, path: Path = ()) -> int | None:
    """The line of `path` below `value`, or of the nearest thing above it that is written in the file."""
    line: int | None = getattr(value, "line", None)
    for step in path:
        written = getattr(value, "lines", {}).get(step)
        try:
            value = value[step]
        except (LookupError, TypeError):
            break
        line = written or getattr(value, "line", None) or line
    return line


def spell(path: Path) -> str:
    """`profiles[0].name`"""
    steps = (f".{step}" if isinstance(step, str) and step.isprintable() else f"[{step!r}]" for step in path)
    return "".join(steps).removeprefix(".")


def plain(value: Any) -> Any:
    """A copy in ordinary dicts and lists, without the keys whose value is null."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


def editable(value: Any) -> Any:
    """A copy that keeps its lines and shares nothing, not even what YAML aliases shared."""
    if isinstance(value, dict):
        mapping = LocatedMap(line_of(value))
        mapping.repeated = list(getattr(value, "repeated", ()))
        for key, item in value.items():
            mapping.put(key, editable(item), line_of(value, (key,)))
        return mapping
    if isinstance(value, list | tuple):
        items = LocatedList()
        for index, item in enumerate(value):
            items.put(editable(item), line_of(value, (index,)))
        return items
    return value


def mappings_in(value: Any) -> list[Any]:
    """The mappings of what should be a list of them. Reporting anything else is left to the strict reader."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
