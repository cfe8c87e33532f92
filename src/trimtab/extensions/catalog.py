"""What each plugin is for and which arguments it takes, as plain data."""

import inspect
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import msgspec
from msgspec import inspect as types

from trimtab.extensions.loading import PluginClass, Plugins
from trimtab.formats.durations import format_duration
from trimtab.scheduling.framework import Plugin as SchedulerPlugin

_WORDS: dict[type, str] = {
    types.StrType: "text",
    types.IntType: "integer",
    types.FloatType: "number",
    types.BoolType: "boolean",
    types.TimeDeltaType: "duration",
    types.DateTimeType: "time",
    types.StructType: "block",
}
_DEEPEST = 4  # a block may contain itself


class Argument(msgspec.Struct):
    name: str  # such as `namespaces.include` or `resources[].name`
    type: str
    required: bool
    default: Any


class Entry(msgspec.Struct, rename="camel"):
    name: str
    program: str  # whose configuration enables it: "scheduler" or "descheduler"
    origin: str
    summary: str
    extension_points: list[str]
    kinds: list[str]
    args: list[Argument]


def catalog(plugins: Plugins) -> list[Entry]:
    listed: list[PluginClass] = [*plugins.scheduling.values(), *plugins.descheduling.values()]
    return [
        Entry(
            name=plugin.name,
            program="scheduler" if issubclass(plugin, SchedulerPlugin) else "descheduler",
            origin=plugins.origins[plugin],
            summary=_summary(plugin),
            extension_points=sorted(plugin.extension_points()),
            kinds=[f"{kind.plural}.{kind.group}".rstrip(".") for kind in plugin.kinds],
            args=list(_arguments(types.type_info(plugin.Args), "", _DEEPEST)),
        )
        for plugin in listed
    ]


def _summary(plugin: PluginClass) -> str:
    """The first paragraph of its docstring, or else of its module's."""
    text = plugin.__doc__ or getattr(inspect.getmodule(plugin), "__doc__", None) or ""
    return " ".join(text.strip().partition("\n\n")[0].split()).removeprefix(f"{plugin.name}: ")


def _arguments(block: types.Type, prefix: str, depth: int) -> Iterator[Argument]:
    for field in block.fields if isinstance(block, types.StructType) and depth else ():
        name, kind = prefix + field.encode_name, _bare(field.type)
        if isinstance(kind, types.StructType) and kind.fields:
            yield from _arguments(kind, f"{name}.", depth - 1)
            continue
        yield Argument(name, _spelled(kind), field.required, _default(field))
        if isinstance(kind, types.CollectionType):
            yield from _arguments(_bare(kind.item_type), f"{name}[].", depth - 1)


def _bare(kind: types.Type) -> types.Type:
    """Without annotations, and without the choice of null, which only means absent."""
    if isinstance(kind, types.Metadata):
        return _bare(kind.type)
    if isinstance(kind, types.UnionType):
        choices = tuple(each for each in kind.types if not isinstance(each, types.NoneType))
        return _bare(choices[0]) if len(choices) == 1 else types.UnionType(choices)
    return kind


def _spelled(kind: types.Type) -> str:
    kind = _bare(kind)
    if isinstance(kind, types.UnionType):
        return " or ".join(map(_spelled, kind.types))
    if isinstance(kind, types.LiteralType):
        return " | ".join(str(value) for value in kind.values if value != "")
    if isinstance(kind, types.EnumType):
        return " | ".join(str(member.value) for member in kind.cls)
    if isinstance(kind, types.CollectionType):
        return f"list of {_spelled(kind.item_type)}"
    if isinstance(kind, types.DictType):
        return f"map of {_spelled(kind.value_type)}"
    return _WORDS.get(type(kind), "any")


def _default(field: types.Field) -> Any:
    if field.required:
        return None
    value = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
    if isinstance(value, timedelta):
        return format_duration(value)
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=str, order="deterministic"))
