"""Typed objects from cluster dumps, streamed: no file is ever held whole."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from trimtab.errors import InputError
from trimtab.formats import dumps, limits, streams
from trimtab.formats.pieces import Json, Run
from trimtab.formats.strays import is_stray
from trimtab.objects.decoder import Decoder
from trimtab.objects.kinds import KUBECTL_DUMP, TYPED_KINDS, KubeObject
from trimtab.objects.meta import Time
from trimtab.objects.podspec.reader import PodReader, WirePod

_BUILT_IN = {f"{kind.name}.{kind.group}": kind.name for kind in TYPED_KINDS.values()}


class _ListedPod(WirePod, frozen=True):
    kind: str = ""


_listed_pods = msgspec.json.Decoder(list[_ListedPod]).decode


def read_dumps(
    paths: Sequence[str],
    decoder: Decoder,
    on_foreign: Callable[[str], None] = lambda _: None,
    on_snapshot: Callable[[datetime], None] = lambda _: None,
    on_file: Callable[[str], None] = lambda _: None,
) -> Iterator[KubeObject]:
    """The objects of files, folders and standard input (`-`), in order. Kinds that nothing uses are left out.

    `on_foreign` is told each file of a folder that is skipped, having no kind that is read, and `on_snapshot` the
    time at which each snapshot was taken. `on_file` is told each file before it is read.
    """
    reader = _Reader(decoder, on_snapshot)
    for path in paths:
        for file in dumps.files_of(path):
            on_file(file)
            taken = reader.taken
            try:
                yield from reader.objects(file)
            except InputError as error:
                if file == path or reader.taken > taken or not is_stray(file, _names_read(decoder)):
                    raise InputError(f"{streams.display_name(file)}: {error}") from None
                on_foreign(file)
    if reader.ignored and not reader.taken:
        names, kinds = ", ".join(map(streams.display_name, paths)), ", ".join(sorted(reader.ignored))
        raise InputError(f"{names}: holds no nodes or pods, only {kinds}. Make a dump with:\n  {KUBECTL_DUMP}")


def _names_read(decoder: Decoder) -> Iterator[str]:
    for kind in (*TYPED_KINDS.values(), *decoder.kinds.values()):
        yield from (kind.name, kind.plural, f"{kind.plural}.{kind.group}")


class _Reader:
    def __init__(self, decoder: Decoder, on_snapshot: Callable[[datetime], None]) -> None:
        self._decoder = decoder
        self._on_snapshot = on_snapshot
        self._pods = PodReader()
        self._seen = 0
        self.taken = 0
        self.ignored: set[str] = set()

    def objects(self, file: str) -> Iterator[KubeObject]:
        for batch in dumps.read_batches(file, self._note_time):
            decoded = self._all_pods(batch) if isinstance(batch, Run) else self._one_by_one(batch)
            self._count(len(decoded))
            used = list(filter(None, decoded))
            self.taken += len(used)
            yield from used

    def _note_time(self, header: Mapping[str, Any]) -> None:
        about = header.get("trimtabSnapshot")
        if isinstance(about, dict) and "takenAt" in about:
            try:
                self._on_snapshot(msgspec.convert(about["takenAt"], Time))
            except msgspec.ValidationError as error:
                raise InputError(f"trimtabSnapshot.takenAt: {error}") from None

    def _all_pods(self, run: Run) -> Sequence[KubeObject]:
        """Most of a dump is runs of pods, which need no splitting. Any doubt leaves the run to `_one_by_one`."""
        if dumps.first_kind(run) != "Pod":
            return ()
        implied = dumps.implied_kind(run.header)
        with suppress(InputError, msgspec.DecodeError, UnicodeError, RecursionError):
            wires = _listed_pods(run.array)
            if all((wire.kind or implied) == "Pod" and wire.api_version in ("v1", "") for wire in wires):
                pods = list(map(self._pods.read, wires))
                run.taken = True
                return pods
        return ()

    def _one_by_one(self, batch: dumps.Batch) -> Sequence[KubeObject | None]:
        decode = self._decoder.decode
        try:
            return [decode(_BUILT_IN.get(kind, kind), item) or self._ignore(kind, item) for kind, item in batch]
        except (msgspec.DecodeError, UnicodeError) as error:
            raise InputError(f"an object is not valid JSON in UTF-8: {error}") from None
        except RecursionError:
            raise InputError("nested too deeply") from None

    def _count(self, objects: int) -> None:
        self._seen += objects
        if self._seen > limits.OBJECTS:
            raise InputError(f"more than the limit of {limits.OBJECTS:,} objects")

    def _ignore(self, kind: str, item: Json) -> KubeObject | None:
        """Leave out an object, unless it shows that the dump lacks what its maker asked for."""
        if kind == "Status" and (status := msgspec.json.decode(item)).get("status") == "Failure":
            raise InputError(f"holds an error from the API server: {str(status.get('message'))[:300]!r}")
        if kind == "Table" and b"columnDefinitions" in bytes(item):
            raise InputError(f"holds the API server's table output, not the objects. Run:\n  {KUBECTL_DUMP}")
        if len(self.ignored) < 8:
            self.ignored.add(repr(kind[:60]))
        return None
