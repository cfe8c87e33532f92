"""Reads parsed YAML into Specs and reports every problem, where msgspec alone would stop at the first.

An unknown field is always an error: it may be a safeguard that its owner believes to be on.
"""

import collections.abc
import functools
import re
import types
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin

import msgspec

from trimtab.errors import InputError
from trimtab.formats import lookalikes
from trimtab.formats.durations import parse_duration
from trimtab.formats.findings import Report, closest, did_you_mean
from trimtab.formats.located import Path, spell
from trimtab.formats.spec import Spec

T = TypeVar("T")

_BAD: Any = object()  # a value whose problem has been reported
_LISTS = (list, tuple, set, frozenset, collections.abc.Sequence)
_MAPPINGS = (dict, collections.abc.Mapping)
_NOUNS: dict[Any, str] = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}


def convert(value: Any, spec: type[T], file: str = "") -> T:
    """`value` as a `spec`, or an InputError that lists all its problems."""
    report = Report(file, value)
    result = Reader(report, spec).read(value, spec)
    report.raise_errors()
    return cast(T, result)


class Reader:
    """Reads the blocks of one document. Knowing all its fields, it can say where a misplaced one belongs."""

    def __init__(self, report: Report, root: type, plugin_args: Mapping[str, type] | None = None) -> None:
        self.report = report
        self._root = root
        self._plugin_args = plugin_args or {}

    def read(self, value: Any, spec: type[T], path: Path = ()) -> T | None:
        """As much as could be read: a faulty field keeps its default. None if there is no such default."""
        result = self._value({} if value is None else value, spec, path)
        return None if result is _BAD else cast(T, result)

    def read_args(self, plugin: str, args: Any, path: Path) -> Any:
        """Its problems name the plugin, which their path gives only by number."""
        findings, first = self.report.findings, len(self.report.findings)
        result = self._args(plugin, args, path)
        findings[first:] = [replace(each, message=f"{each.message} (plugin {plugin})") for each in findings[first:]]
        return result

    def _args(self, plugin: str, args: Any, path: Path) -> Any:
        """A plugin's arguments may name their own type, as Kubernetes objects do."""
        spec = self._plugin_args[plugin]
        if not isinstance(args, dict):
            return self.read(args, spec, path)
        if args.get("kind") not in (None, "", f"{plugin}Args"):
            self.report.error((*path, "kind"), f"expected {plugin}Args, found {describe(args['kind'])}")
        result = self._struct(args, spec, path, ignored=("apiVersion", "kind"))
        return None if result is _BAD else result

    def _value(self, value: Any, kind: Any, path: Path) -> Any:
        origin, parameters = get_origin(kind) or kind, get_args(kind)
        if kind is Any:
            return value
        if isinstance(value, str) and lookalikes.TEMPLATE.search(value[:1000]):
            return self._fail(path, f"{describe(value)} is an unrendered template; {lookalikes.RENDER_IT}")
        if origin is Annotated:
            inner = self._value(value, parameters[0], path)
            return inner if inner is _BAD or isinstance(value, dict | list) else self._scalar(value, kind, path)
        if origin in (Union, types.UnionType):
            return self._union(value, kind, path)
        if _is_struct(kind):
            return self._struct(value, kind, path) if isinstance(value, dict) else self._mismatch(value, kind, path)
        if origin in _LISTS:
            return self._list(value, kind, path)
        if origin in _MAPPINGS:
            return self._mapping(value, kind, path)
        return self._duration(value, path) if kind is timedelta else self._scalar(value, kind, path)

    def _union(self, value: Any, kind: Any, path: Path) -> Any:
        choices = [choice for choice in get_args(kind) if choice is not types.NoneType]
        if value is None and len(choices) < len(get_args(kind)):
            return None
        return self._value(value, choices[0], path) if len(choices) == 1 else self._scalar(value, kind, path)

    def _struct(self, value: dict[str, Any], spec: type, path: Path, ignored: tuple[str, ...] = ()) -> Any:
        fields = _fields(spec)
        self._repeated(value, path)
        for key in value:
            if key not in fields and key not in ignored:
                self.report.error((*path, key), f"unknown field{self._hint(str(key), spec, path)}")
        read = {}
        for key, field in fields.items():
            if value.get(key) is not None:  # to Kubernetes, null is the same as absent
                read[field.name] = self._value(value[key], field.type, (*path, key))
            elif field.required:
                read[field.name] = self._fail((*path, key), "is required")
        sound = {name: item for name, item in read.items() if item is not _BAD}
        if any(field.required and field.name not in sound for field in fields.values()):
            return _BAD
        return self._build(spec, sound, path, faulty={key for key, f in fields.items() if read.get(f.name) is _BAD})

    def _build(self, spec: type, fields: dict[str, Any], path: Path, faulty: set[str]) -> Any:
        try:
            block = spec(**fields)
            # With a default standing in for a faulty field, the block's own rules would raise false alarms.
            found = block.problems() if isinstance(block, Spec) and not faulty else ()
            problems = [(_steps(field), cause) for field, cause in found or ()]
        except (InputError, ValueError) as error:
            return self._fail(path, str(error))
        except Exception as error:  # the block may be a plugin's
            return self._fail(path, f"checking these fields raised {type(error).__name__}: {error}")
        for steps, cause in problems:
            self.report.error((*path, *steps), cause)
        return block

    def _list(self, value: Any, kind: Any, path: Path) -> Any:
        if not isinstance(value, list | tuple):
            return self._mismatch(value, kind, path)
        item_kind = (*get_args(kind), Any)[0]
        items = [self._value(item, item_kind, (*path, index)) for index, item in enumerate(value)]
        container = get_origin(kind) or kind
        if any(item is _BAD for item in items):
            return _BAD
        return tuple(items) if container is collections.abc.Sequence else container(items)

    def _mapping(self, value: Any, kind: Any, path: Path) -> Any:
        if not isinstance(value, dict):
            return self._mismatch(value, kind, path)
        self._repeated(value, path)
        item_kind = (Any, *get_args(kind))[-1]
        items = {key: self._value(item, item_kind, (*path, key)) for key, item in value.items()}
        return _BAD if any(item is _BAD for item in items.values()) else items

    def _duration(self, value: Any, path: Path) -> Any:
        if not isinstance(value, str):
            return self._mismatch(value, timedelta, path)
        try:
            return parse_duration(value)
        except InputError as error:
            return self._fail(path, str(error))

    def _scalar(self, value: Any, kind: Any, path: Path) -> Any:
        if isinstance(value, int | float) and abs(value) >= 2**63:
            return self._fail(path, "the number is too large")
        try:
            return msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            if get_origin(kind) is not Annotated:
                return self._mismatch(value, kind, path)
            rule = re.sub(r"^Expected `\w+`", "expected a value", str(error))
            return self._fail(path, f"{rule}, found {describe(value)}")

    def _repeated(self, value: dict[str, Any], path: Path) -> None:
        for key in getattr(value, "repeated", ()):
            self.report.error((*path, key), "is given twice, and the first would be lost; merge the two")

    def _mismatch(self, value: Any, kind: Any, path: Path) -> Any:
        return self._fail(path, f"expected {_expected(kind)}, found {describe(value)}{_fix(value, kind)}")

    def _fail(self, path: Path, message: str) -> Any:
        self.report.error(path, message)
        return _BAD

    def _hint(self, key: str, spec: type, path: Path) -> str:
        siblings = _fields(spec)
        match = closest(key, siblings)
        if match and match.lower() == key.lower():
            return f"; did you mean {match}?"
        if homes := self._homes(key, spec, path):
            return f"; {key} belongs {homes}"
        if match:
            return f"; did you mean {match}?"
        return f"; the fields here are {', '.join(siblings)}" if siblings else "; this block takes no fields"

    def _homes(self, key: str, spec: type, path: Path) -> str:
        """Where `key` is a field: below this block, else in the arguments of plugins, else elsewhere."""
        if below := next(_places(spec, key), None):
            return f"under {spell(below)}"
        owners = [name for name, args in self._plugin_args.items() if key in _fields(args)]
        place = next(_places(self._root, key), None)
        if place == () and not (owners and "pluginConfig" in path):
            return "at the top level"
        if owners:
            named = ", ".join(owners[:3]) + (" and others" if len(owners) > 3 else "")
            return f"under args of {named}" + ("" if "pluginConfig" in path else ", in pluginConfig")
        return f"under {spell(place)}" if place else ""


def describe(value: Any) -> str:
    """A user's value, short and safe to print."""
    if isinstance(value, dict | list | tuple):
        return "a mapping" if isinstance(value, dict) else "a list"
    if value is None or isinstance(value, bool):
        return "nothing" if value is None else str(value).lower()
    return repr(value[:60] + "..." if isinstance(value, str) and len(value) > 60 else value)


def _is_struct(kind: Any) -> bool:
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, msgspec.Struct)


@functools.cache
def _fields(spec: type) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(spec)}


def _places(kind: Any, key: str, above: tuple[Any, ...] = ()) -> Iterator[Path]:
    """The paths of the blocks in `kind` that have a field `key`."""
    if not _is_struct(kind):
        for parameter in get_args(kind):
            yield from _places(parameter, key, above)
    elif kind not in above:
        if key in _fields(kind):
            yield ()
        for name, field in _fields(kind).items():
            yield from ((name, *path) for path in _places(field.type, key, (*above, kind)))


def _steps(field: str) -> Path:
    return tuple(int(index) if index else name for index, name in re.findall(r"\[(\d+)\]|([^.\[]+)", field))


def _expected(kind: Any) -> str:
    origin = get_origin(kind) or kind
    if origin is Literal:
        return " or ".join(str(choice) for choice in get_args(kind) if choice != "")
    if origin in (Union, types.UnionType):
        return " or ".join(_expected(choice) for choice in get_args(kind) if choice is not types.NoneType)
    if origin in _LISTS:
        return "a list"
    if origin in _MAPPINGS or _is_struct(kind):
        return "a mapping"
    return "a duration such as 90s" if kind is timedelta else _NOUNS.get(kind, str(getattr(kind, "__name__", kind)))


def _fix(value: Any, kind: Any) -> str:
    origin = get_origin(kind) or kind
    if isinstance(value, str) and "\xa0" in value:
        return f"; it {lookalikes.NO_BREAK_SPACE}"
    if origin is Literal and isinstance(value, str):
        return did_you_mean(value, map(str, get_args(kind)))
    if origin in _LISTS:
        return "; begin each entry with '- '"
    if kind is str and isinstance(value, bool | int | float):
        return "; put it in quotes"
    if isinstance(value, str) and kind in (int, float) and (number := re.fullmatch(r"\s*(-?[0-9.]+)\s*%?", value)):
        return f"; write just {number[1]}, without quotes"
    if isinstance(value, str) and kind is bool and value.lower() in ("true", "false"):
        return "; remove the quotes"
    if _is_struct(kind) and isinstance(value, str) and "name" in _fields(kind):
        return f"; write `name: {describe(value)}`"
    if kind is str and isinstance(value, dict) and list(value) == ["name"]:
        return "; write the name alone, without `name:`"
    return ""
