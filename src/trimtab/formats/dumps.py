"""The objects in a dump, as JSON with their kinds, however the dump was made."""

import os
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from trimtab.errors import InputError
from trimtab.formats import json, limits, lookalikes, streams
from trimtab.formats.pieces import Json, Piece, Run

# Kubernetes writes the kind first or second. Reading it from there saves a pass over the whole object.
_LEADING_KIND = re.compile(rb'\{\s*+(?:"apiVersion":\s*+"[^"\\]*+",\s*+)?"kind":\s*+"(\w++)"')
DUMP_NAME = re.compile(r"\.(?:json|jsonl|ndjson|ya?ml)(?:\.gz)?\Z", re.IGNORECASE)
_OTHER_NAME = re.compile(r"\Alogs\.txt\Z|(?:\.(?:log|md|bak|orig)|~)\Z", re.IGNORECASE)
_DUMP_CONTENT = re.compile(
    rb'\s*(?:\[\s*)?\{\s*"(?:apiVersion|kind|items)"|(?:(?:#.*|---|\s*)\n)*+(?:apiVersion|kind):'
)


class _Outline(msgspec.Struct):
    kind: Any = None
    api_version: Any = msgspec.field(default=None, name="apiVersion")
    snapshot: Any = msgspec.field(default=None, name="trimtabSnapshot")
    items: msgspec.Raw = msgspec.Raw(b"")
    metadata: msgspec.Raw = msgspec.Raw(b"")


_outline = msgspec.json.Decoder(_Outline).decode
_split = msgspec.json.Decoder(list[msgspec.Raw] | None).decode

Batch = list[tuple[str, Json]]
_OnList = Callable[[Mapping[str, Any]], None]


def files_of(path: str) -> list[str]:
    """`path` itself, or the dumps below a folder, in the order of their names."""
    if not os.path.isdir(path):
        return [path]
    files = []
    for folder, folders, names in os.walk(path, onerror=_refuse_folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        files += [file for name in sorted(names) if _is_dump(file := os.path.join(folder, name))]
    if not files:
        raise InputError(f"{path}: this folder holds no JSON or YAML file")
    return files


def read_batches(path: str, on_list: _OnList) -> Iterator[Batch | Run]:
    """A file's objects, a few at a time. Errors leave naming the file to the caller.

    An item that takes its kind from a list with an API group is of the kind `Name.group`. `on_list` is told
    each list's own fields.
    """
    head = b""
    try:
        head, chunks = streams.peek(streams.read_chunks(path))
        yield from _batches(_pieces(head, chunks), on_list)
    except RecursionError:
        raise InputError("nested too deeply") from None
    except UnicodeError:
        raise InputError("not UTF-8 text; save it as UTF-8") from None
    except msgspec.DecodeError as error:
        raise InputError(f"not valid JSON: {error}") from None
    except InputError as error:
        raise InputError(lookalikes.explain(head, _with_line(path, error))) from None


def is_foreign(path: str) -> bool:
    """Whether a file is sound, and some other program's. One that is damaged could be Kubernetes', so it is not."""
    from trimtab.formats import yaml

    try:
        data = streams.read_bytes(path, limits.OBJECT_BYTES)
        documents = yaml.parse(json.as_yaml(data))
    except InputError:
        return False
    if lookalikes.explain(data, "") or not data.strip():
        return False
    tops = (each for document in documents for each in (document if isinstance(document, list) else [document]))
    return all(isinstance(each, dict | list) for each in documents) and not any(map(_is_object, tops))


def _is_object(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    metadata = value.get("metadata")
    return bool(value.keys() & {"kind", "apiVersion", "items"}) or (isinstance(metadata, dict) and "name" in metadata)


def first_kind(run: Run) -> str | None:
    """The kind of a run's first item, if that can be told at a glance."""
    leading = _LEADING_KIND.match(run.array, run.array.find(b"{"))
    return leading[1].decode() if leading else implied_kind(run.header)


def _pieces(head: bytes, chunks: Iterator[bytes]) -> Iterator[Piece | Run]:
    if json.is_json(head):
        return json.stream(chunks)
    from trimtab.formats import yaml  # not imported for JSON, to start sooner

    return yaml.stream(chunks)


def _batches(pieces: Iterator[Piece | Run], on_list: _OnList, depth: int = 0) -> Iterator[Batch | Run]:
    waiting: list[bytes] = []  # items without a kind, packed, until their list tells its own
    empty = True
    for piece in pieces:
        empty = False
        if isinstance(piece, Run):
            yield piece
            continue
        items, header, last = piece
        batch: Batch = []
        implied = implied_kind(header)
        for item in items:
            leading = _LEADING_KIND.match(item)
            kind = leading[1].decode() if leading else implied
            if kind is None or kind.endswith("List"):
                outline = _read_outline(item)
                kind = outline.kind
                if outline.items and (kind is None or kind.endswith("List")):
                    yield batch
                    batch = []
                    yield from _inner_list(outline, on_list, depth + 1)
                    continue
            if kind is not None:
                batch.append((kind, item))
            elif last or "kind" in header or not outline.metadata:
                raise _no_kind(item)
            else:
                waiting.append(zlib.compress(item, 1))
        yield batch
        if last:
            on_list(header)
            yield from _release(waiting, implied)
    if empty:
        raise InputError("the file is empty; did the command that wrote it fail?")


def _release(waiting: list[bytes], kind: str | None) -> Iterator[Batch]:
    for packed in waiting:
        if kind is None:
            raise _no_kind(zlib.decompress(packed))
        yield [(kind, zlib.decompress(packed))]
    waiting.clear()


def _inner_list(outline: _Outline, on_list: _OnList, depth: int) -> Iterator[Batch | Run]:
    if depth > limits.LIST_DEPTH:
        raise InputError(f"lists are nested deeper than the limit of {limits.LIST_DEPTH}")
    if bytes(outline.items).count(b",") > limits.INNER_LIST_VALUES:
        raise InputError(f"one list has more than the limit of {limits.INNER_LIST_VALUES:,} values")
    try:
        items: Sequence[Json] = _split(outline.items) or ()
    except msgspec.ValidationError:
        raise InputError("`items` is not a list") from None
    header = {"kind": outline.kind, "apiVersion": outline.api_version, "trimtabSnapshot": outline.snapshot}
    return _batches(iter([Piece(items, header, last=True)]), on_list, depth)


def _read_outline(item: Json) -> _Outline:
    with suppress(msgspec.ValidationError):
        if isinstance((outline := _outline(item)).kind, str | None):
            outline.kind = outline.kind or None
            return outline
    raise InputError(f"{_excerpt(item)} stands where a Kubernetes object should")


def implied_kind(header: Mapping[str, Any]) -> str | None:
    kind = header.get("kind")
    if not isinstance(kind, str) or kind == "List" or not kind.endswith("List"):
        return None
    group = str(header.get("apiVersion") or "").rpartition("/")[0]
    return kind.removesuffix("List") + (f".{group}" if group else "")


def _no_kind(item: Json) -> InputError:
    return InputError(f"an object has no `kind`, nor is it in a typed list such as a PodList: {_excerpt(item)}")


def _excerpt(item: Json) -> str:
    text = " ".join(bytes(item)[:1000].decode(errors="replace").split())
    return repr(text if len(text) <= 100 else f"{text[:100]}...")


def _with_line(path: str, error: InputError) -> str:
    if not isinstance(error, json.FaultAt) or not os.path.isfile(path):
        return str(error)
    line, left = 1, error.offset
    for chunk in streams.read_chunks(path):
        line += chunk.count(b"\n", 0, left)
        if (left := left - len(chunk)) <= 0:
            break
    return f"line {line}: {error.cause}" if line > 1 else str(error)


def _is_dump(path: str) -> bool:
    """Within a folder, by its name or else by how it begins. Logs, notes and backups are left alone."""
    name = os.path.basename(path)
    if name.startswith(".") or _OTHER_NAME.search(name) or not os.path.isfile(path):
        return False
    if DUMP_NAME.search(name):
        return True
    try:
        return begins_like_a_dump(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def begins_like_a_dump(path: str) -> bool:
    return _DUMP_CONTENT.match(next(streams.read_chunks(path, "replace"), b"")[:4096]) is not None


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"{error.filename}: cannot read it: {(error.strerror or '').lower()}")
