"""YAML, built from the events of PyYAML's C parser.

Building values here lets us follow Kubernetes' scalar rules, keep line numbers, bound what aliases expand to,
and pass on the items of a large list one at a time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
import yaml

from trimtab.errors import InputError
from trimtab.formats import limits, lookalikes, scalars
from trimtab.formats.located import LocatedList, LocatedMap
from trimtab.formats.pieces import Piece
from trimtab.formats.streams import ChunkReader

_Parser: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TEXT_TAGS = frozenset({"!", *(f"tag:yaml.org,2002:{name}" for name in ("str", "binary", "timestamp"))})
_MERGE = "\ud800"  # stands for an unquoted `<<`, and is no text that a file can hold
_TOO_DEEP = f"nested deeper than the limit of {limits.DEPTH} levels"
_VALUE_BYTES = 16  # what each value counts for, beyond its text
_TEXT_FIELDS = frozenset({"labels", "annotations", "matchLabels", "matchExpressions", "nodeSelector", "selector"})
_TAINT_LISTS = frozenset({"taints", "tolerations"})
_NAMES = frozenset({"name", "namespace", "nodeName"})
_WATCHED = _TEXT_FIELDS | _TAINT_LISTS | _NAMES | {"value"}


def parse(text: str | bytes) -> list[Any]:
    """The documents in `text` that are not empty. JSON is YAML too."""
    return _Builder(text).documents()


def parse_located(text: str | bytes, first_line: int = 1) -> list[Any]:
    """As `parse`, but mappings and lists know their lines, and a repeated key is noted instead of refused."""
    return _LocatingBuilder(text, first_line).documents()


def stream(chunks: Iterator[bytes]) -> Iterator[Piece]:
    """The documents of a dump, with top-level lists and `items` taken apart."""
    return _Streamer(chunks).pieces()


def dump(documents: list[Any]) -> str:
    """YAML that Kubernetes reads back as it was: PyYAML alone would leave text such as `y` or `1e3` unquoted."""
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=1000)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        ambiguous = tag.endswith(":str") and not isinstance(scalars.resolve(value), str)
        return super().represent_scalar(tag, value, '"' if ambiguous else style)


class _Anchor(NamedTuple):
    value: Any
    size: int
    height: int


class _Builder:
    def __init__(self, source: str | bytes | Iterator[bytes], first_line: int = 1) -> None:
        if isinstance(source, str | bytes):
            source = iter([source.encode(errors="replace") if isinstance(source, str) else source])
        self._source = ChunkReader(source)
        self._first_line = first_line
        self._anchors: dict[str, _Anchor] = {}
        self._size = 0  # of all values so far, with aliases expanded
        self._aliased = 0  # the part of that which aliases added
        self._read_before_object = self._size_before_object = 0
        self._deepest = 0
        self._resolve = scalars.resolve
        self._next: Any = _Parser(self).get_event

    def read(self, size: int) -> bytes:
        """The parser's source. It would gather all of an endless value, so that is refused while it is read."""
        taken = max(self._source.consumed - self._read_before_object, self._size - self._size_before_object)
        if taken > limits.OBJECT_BYTES:
            raise InputError(f"one object is larger than the limit of {limits.size(limits.OBJECT_BYTES)}")
        return self._source.read(size)

    def documents(self) -> list[Any]:
        with self._syntax_errors():
            values = [self._value(event, 0) for event in self._roots()]
        return [value for value in values if value is not None]

    def _roots(self) -> Iterator[Any]:
        while type(event := self._next()) is not yaml.StreamEndEvent:
            if type(event) is yaml.DocumentStartEvent:
                self._anchors.clear()
                self._begin_object()
                yield self._next()

    def _begin_object(self) -> None:
        self._read_before_object, self._size_before_object = self._source.consumed, self._size

    def _value(self, event: Any, depth: int) -> Any:
        if event.anchor is None:
            return self._build(event, depth)
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        size, deepest, self._deepest = self._size, self._deepest, depth
        value = self._build(event, depth)
        self._anchors[event.anchor] = _Anchor(value, self._size - size, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _build(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            text = event.value
            self._size += len(text) + _VALUE_BYTES
            quoted = event.style if event.tag is None else event.tag in _TEXT_TAGS
            return text if quoted else self._resolve(text)
        self._size += _VALUE_BYTES
        if depth >= self._deepest:
            self._reach(depth + 1, event)
        return self._mapping(event, depth + 1) if kind is yaml.MappingStartEvent else self._sequence(depth + 1)

    def _reach(self, depth: int, event: Any) -> None:
        if depth > limits.DEPTH:
            raise self._error(event, _TOO_DEEP)
        self._deepest = max(self._deepest, depth)

    def _alias(self, event: Any, depth: int) -> Any:
        anchor = self._anchors.get(event.anchor)
        if anchor is None:
            raise self._error(event, f"*{event.anchor} refers to no finished anchor &{event.anchor} above it")
        self._reach(depth + anchor.height, event)
        self._size += anchor.size
        self._aliased += anchor.size
        if self._size - self._size_before_object > limits.OBJECT_BYTES:
            raise self._error(event, f"aliases expand one object past the limit of {limits.size(limits.OBJECT_BYTES)}")
        if self._aliased > limits.FREE_EXPANSION_BYTES + limits.ALIAS_RATIO * self._source.consumed:
            raise self._error(event, f"aliases expand the file past the limit of {limits.ALIAS_RATIO} times its size")
        return anchor.value

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._value(event, depth))
        return items

    def _mapping(self, start: Any, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._key(event, depth)
            if key in mapping and key is not _MERGE:
                raise self._error(event, f"the key {key!r} is given twice")
            mapping[key] = self._sources(mapping, depth) if key is _MERGE else self._field(key, depth)
        return self._merged(mapping, start) if _MERGE in mapping else mapping

    def _field(self, key: str, depth: int) -> Any:
        return self._value(self._next(), depth)

    def _key(self, event: Any, depth: int) -> str:
        key = self._value(event, depth)
        if type(key) is str:
            if "\xa0" in key:  # as indentation, it would move the field up a level and rename it
                raise self._error(event, lookalikes.NO_BREAK_SPACE)
            return _MERGE if key == "<<" and not getattr(event, "style", True) else key
        if isinstance(key, dict | list):
            raise self._error(event, "a mapping or a list stands where a key should")
        return scalars.as_key(key)

    def _sources(self, mapping: dict[str, Any], depth: int) -> list[Any]:
        """What `<<` merges into the mapping. Of two such keys, the later wins."""
        value = self._value(self._next(), depth)
        return [*(value if isinstance(value, list) else [value]), *mapping.get(_MERGE, ())]

    def _merged(self, mapping: dict[str, Any], start: Any) -> dict[str, Any]:
        """Apply `<<`: the mapping's own keys win, then those of the earlier source."""
        for source in mapping.pop(_MERGE):
            if not isinstance(source, dict):
                raise self._error(start, "<< takes a mapping or a list of mappings")
            for key, value in source.items():
                mapping.setdefault(key, value)
        return mapping

    def _line(self, event: Any) -> int:
        return int(event.start_mark.line) + self._first_line

    def _error(self, event: Any, cause: str) -> InputError:
        return InputError(f"line {self._line(event)}: {cause}")

    @contextmanager
    def _syntax_errors(self) -> Iterator[None]:
        try:
            yield
        except yaml.MarkedYAMLError as error:
            line = (error.problem_mark.line if error.problem_mark else 0) + self._first_line
            if "nesting depth" in (error.problem or ""):  # newer versions of libyaml look ahead and stop by themselves
                raise InputError(f"line {line}: {_TOO_DEEP}") from None
            raise InputError(f"line {line}: not valid YAML: {error.problem}{self._likely_fix(error)}") from None
        except yaml.reader.ReaderError as error:
            raise InputError(f"byte {error.position}: not UTF-8 text ({error.reason}); save it as UTF-8") from None
        except UnicodeError:
            raise InputError("a tag or an escape in it is not UTF-8 text") from None

    def _likely_fix(self, error: yaml.MarkedYAMLError) -> str:
        problem = error.problem or ""
        if "cannot start any token" in problem or "tab character" in problem:
            return "; indent with spaces, not tabs, and quote text that begins with @, % or `"
        if "alias" in (error.context or ""):
            return "; write * in quotes"
        if "end of stream" in problem:
            return "; a quote is left open, or the file is cut short"
        if error.context_mark and error.context:
            return f" ({error.context} from line {error.context_mark.line + self._first_line}); check the indentation"
        return "; check the indentation"


class _LocatingBuilder(_Builder):
    def _sequence(self, depth: int) -> list[Any]:
        items = LocatedList()
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.put(self._value(event, depth), self._line(event))
        return items

    def _mapping(self, start: Any, depth: int) -> dict[str, Any]:
        mapping = LocatedMap(self._line(start))
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._key(event, depth)
            if key is _MERGE:
                mapping[key] = self._sources(mapping, depth)
                continue
            if key in mapping:
                mapping.repeated.append(key)
            mapping.put(key, self._value(self._next(), depth), self._line(event))
        return self._merged(mapping, start) if _MERGE in mapping else mapping


class _Streamer(_Builder):
    _inside_taints = False

    def _field(self, key: str, depth: int) -> Any:
        """Names, labels, and what is matched against them or taints, can only be text, however they were typed."""
        if key not in _WATCHED:
            return self._value(self._next(), depth)
        before, event = (self._resolve, self._inside_taints), self._next()
        is_name = key in _NAMES and type(event) is yaml.ScalarEvent
        if is_name or key in _TEXT_FIELDS or (key == "value" and self._inside_taints):
            self._resolve = scalars.as_text
        self._inside_taints = key in _TAINT_LISTS
        value = self._value(event, depth)
        self._resolve, self._inside_taints = before
        return value

    def pieces(self) -> Iterator[Piece]:
        with self._syntax_errors():
            for event in self._roots():
                if type(event) is yaml.MappingStartEvent:
                    yield from self._top_mapping(event)
                elif type(event) is yaml.SequenceStartEvent:
                    yield from self._items({})
                    yield Piece((), {}, last=True)
                elif self._value(event, 0) is not None:
                    raise self._error(event, "plain text stands where a Kubernetes object should")

    def _top_mapping(self, start: Any) -> Iterator[Piece]:
        fields: dict[str, Any] = {}
        streamed = False
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._key(event, 1)
            if key is _MERGE:
                fields[key] = self._sources(fields, 1)
                continue
            if key in fields:
                if key != next(iter(fields)):
                    raise self._error(event, f"the key {key!r} is given twice; put --- between documents")
                # `kubectl get -o yaml >> file` begins the next document without a `---`.
                yield self._finish(fields, streamed, start)
                fields, streamed = {}, False
                self._begin_object()
            event = self._next()
            if key == "items" and type(event) is yaml.SequenceStartEvent:
                fields[key], streamed = [], True
                yield from self._items(fields)
            else:
                fields[key] = self._value(event, 1)
        yield self._finish(fields, streamed, start)

    def _items(self, header: dict[str, Any]) -> Iterator[Piece]:
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            self._begin_object()
            yield Piece([msgspec.json.encode(self._value(event, 2))], header, last=False)

    def _finish(self, fields: dict[str, Any], streamed: bool, start: Any) -> Piece:
        if not streamed:
            document = self._merged(fields, start) if _MERGE in fields else fields
            return Piece([msgspec.json.encode(document)], {}, last=True)
        # Half a YAML file is still valid YAML. But kubectl writes `kind` after the items, so its absence tells.
        if "apiVersion" in fields and "kind" not in fields:
            raise InputError("the list ends without its `kind: List`, so the file is probably cut short")
        return Piece((), fields, last=True)
