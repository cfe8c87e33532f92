"""Turns documents into lines that can be compared as sets."""

from collections.abc import Iterator
from typing import Any

Facts = Iterator[str]

# Their keys are names of nodes, plugins or resources, which belong to the cluster and not to the format.
_BY_NAME = {"nodes", "scores", "weights", "labels", "requests", "targets", "evictions_by_strategy", "pool_spreads"}
_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "list", dict: "object"}


def shape(path: str, document: Any) -> Facts:
    """Each key, and its type unless it is null."""
    yield path
    if document is not None:
        yield f"{path}: {_TYPES[type(document)]}"
    if isinstance(document, dict):
        named = path.rpartition(".")[2] in _BY_NAME
        for key, value in document.items():
            yield from shape(f"{path}.{'*' if named else key}", value)
    elif isinstance(document, list) and not path.endswith((".notes", ".warnings")):  # these may fall silent
        for value in document:
            yield from shape(f"{path}[]", value)


def values(path: str, document: Any) -> Facts:
    """Each value, by its whole path."""
    if isinstance(document, dict | list):
        for key, value in document.items() if isinstance(document, dict) else enumerate(document):
            yield from values(f"{path}.{key}", value)
    else:
        yield f"{path} = {document!r}"
