"""Splits JSON of any size and layout into its objects, holding only a small window of it.

Python never looks at the bytes of an item. msgspec finds where values end, for a whole window in one call where it can.
"""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from trimtab.errors import InputError
from trimtab.formats import limits
from trimtab.formats.pieces import Json, Piece, Run

_one_value = msgspec.json.Decoder(msgspec.Raw).decode
_many_values = msgspec.json.Decoder(list[msgspec.Raw]).decode
_FIELD_BYTES = 1 << 12  # what a top-level field counts for, since each costs a step in Python
_REFILL_BYTES = 1 << 16
_START = re.compile(rb'\s*(?:\[\s*)?\{\s*["}]|\s*\[\s*\]')
_NOT_SPACE = re.compile(rb"[^ \t\r\n]")
_SEAM = re.compile(rb'\}\s{0,200},\s{0,200}\{\s{0,200}(?:"apiVersion": ?"[\w./]{1,99}",\s{0,200})?"\w{1,40}"')
_ESCAPE = re.compile(rb"\\\\|(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})")
_FAULT = re.compile(r"JSON is malformed: (.*) \(byte (\d+)\)")
# YAML's separator, a joined file's BOM, `jq --seq`, and the last line of an older kubectl's `cluster-info dump`
_BETWEEN_DOCUMENTS = (b"---", b"\xef\xbb\xbf", b"\x1e", b"Cluster info dumped to standard output")
_LOG_START, _LOG_END = b"==== START logs for", b"==== END logs for"  # in `kubectl cluster-info dump`


def is_json(head: bytes) -> bool:
    """Whether a file that begins so is JSON, rather than YAML in flow style."""
    return _START.match(head) is not None


def as_yaml(data: bytes) -> bytes:
    """JSON is YAML, but for the escaped surrogate pairs that it writes emoji as. Other text is left alone."""
    if not is_json(data):
        return data
    return _ESCAPE.sub(lambda found: (found[1] and msgspec.json.decode(b'"%b"' % found[1]).encode()) or found[0], data)


def stream(chunks: Iterator[bytes]) -> Iterator[Piece | Run]:
    """The values of a dump, with top-level arrays and large `items` taken apart."""
    window = _Window(chunks)
    while first := window.peek():
        if first == b"[":
            yield from _items(window, {})
            yield Piece((), {}, last=True)
        elif first != b"{":
            _skip_between_documents(window)
        elif (document := window.value_in_view()) is not None:
            yield Piece([document], {}, last=True)
        else:
            yield from _large_object(window)


class _Window:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._data = b""
        self._position = 0
        self._dropped = 0
        self._seam: bytes | None = None
        self._run_tried = False
        self._ended = False

    def peek(self) -> bytes:
        """The next byte that is not white space; empty at the end."""
        while not (match := _NOT_SPACE.search(self._data, self._position)):
            self._position = len(self._data)
            if not self._read_on():
                return b""
        self._position = match.start()
        return match[0]

    def take(self, text: bytes) -> bool:
        self.peek()
        while len(self._data) - self._position < len(text) and self._read_on():
            pass
        found = self._data.startswith(text, self._position)
        self._position += len(text) * found
        return found

    def expect(self, text: bytes, description: str) -> None:
        if not self.take(text):
            raise self.error(f"expected {description}") if self.peek() else _cut_short()

    def skip_past(self, text: bytes) -> None:
        while (found := self._data.find(text, self._position)) < 0:
            self._position = max(self._position, len(self._data) - len(text))
            if not self._read_on():
                raise _cut_short()
        self._position = found + len(text)

    def value(self) -> bytes:
        """The value that comes next, inside an object or an array."""
        self.peek()
        while (value := self.value_in_view()) is None or self._position == len(self._data):
            self._position -= len(value or b"")  # a number that touches the window's edge may go on
            if len(self._data) - self._position > limits.OBJECT_BYTES:
                raise self.too_large()
            if not self._read_on():
                raise _cut_short()
        if len(value) > limits.OBJECT_BYTES:
            self._position -= len(value)
            raise self.too_large()
        return value

    def value_in_view(self) -> bytes | None:
        """The value that comes next, unless it runs past the window."""
        start, end = self._position, len(self._data)
        try:
            _one_value(memoryview(self._data)[start:])
        except RecursionError:
            raise self.error("nested too deeply", "") from None
        except msgspec.DecodeError as error:
            # msgspec has no call that reads one value of many, but its error says where the next one begins.
            # That wording is no promise, so pyproject.toml allows only the versions that it was tested with.
            if not (fault := _FAULT.match(str(error))):
                return None
            end = start + int(fault[2])
            if fault[1] == "trailing characters":
                end -= 1
            elif end >= len(self._data):
                return None  # a number that the window cuts, such as `1.`
            else:
                self._position = end
                raise self.error(fault[1]) from None
        self._position = end
        return self._data[start:end]

    def items(self, header: dict[str, Any]) -> Iterator[Piece | Run]:
        """The next items of an array: all that are whole in the window, or else one."""
        if end := self._guess_run_end():
            yield (run := Run(b"".join((b"[", memoryview(self._data)[self._position : end], b"]")), header))
            batch = [] if run.taken else _split(run.array)
            if batch is not None:
                self._position = end
                yield Piece(batch, header, last=False)
                return
        item = self.value()
        if seam := _SEAM.match(self._data, self._position - len(item) + len(item.rstrip()) - 1):
            self._seam = seam[0]
        yield Piece([item], header, last=False)

    def _guess_run_end(self) -> int:
        """Where the text that stood between two items is last seen; once a window, and 0 for no guess.

        The same text can stand deeper inside an item. But then the run's brackets do not balance, and it is dropped.
        A run is small, so that no item in it can be over a limit.
        """
        if self._seam is None:
            return 0
        if len(self._data) - self._position < _REFILL_BYTES and not self._ended:
            self._read_on()
        tried, self._run_tried = self._run_tried, True
        return 0 if tried else self._data.rfind(self._seam, self._position, self._position + limits.SMALL_BYTES) + 1

    def _read_on(self) -> bool:
        """Drop what has been read, and at least double the rest, so that a long value is not scanned too often."""
        rest = self._data[self._position :]
        parts, added = [rest], 0
        while added <= len(rest) and (chunk := next(self._chunks, None)) is not None:
            parts.append(chunk)
            added += len(chunk)
        self._dropped += self._position
        self._data, self._position, self._run_tried, self._ended = b"".join(parts), 0, False, not added
        return added > 0

    def too_large(self) -> InputError:
        return self.error(f"one object is larger than the limit of {limits.size(limits.OBJECT_BYTES)}", "")

    def error(self, cause: str, prefix: str = "not valid JSON: ") -> InputError:
        return FaultAt(self._dropped + self._position, prefix + cause)


class FaultAt(InputError):
    """A fault at a byte of the text. Counting lines costs a pass, so it is left until one is needed."""

    def __init__(self, offset: int, cause: str) -> None:
        super().__init__(f"byte {offset}: {cause}")
        self.offset = offset
        self.cause = cause


def _split(array: bytes) -> list[msgspec.Raw] | None:
    try:
        return _many_values(array)
    except (msgspec.DecodeError, RecursionError):
        return None


def _cut_short() -> InputError:
    return InputError("the JSON ends in the middle of a value, so the file is cut short; copy or make it again")


def _skip_between_documents(window: _Window) -> None:
    if window.take(_LOG_START):
        window.skip_past(_LOG_END)
        window.skip_past(b"====")
    elif not any(window.take(text) for text in _BETWEEN_DOCUMENTS):
        raise window.error("expected an object to begin")


def _large_object(window: _Window) -> Iterator[Piece | Run]:
    fields: dict[str, Json] = {}
    header: dict[str, Any] = {}
    streamed, size = False, 0
    window.take(b"{")
    more = not window.take(b"}")
    while more:
        key = _key(window)
        if key == "items" and window.peek() == b"[":
            streamed = True
            yield from _items(window, header)
        else:
            fields[key] = value = msgspec.Raw(window.value())
            if key in ("kind", "apiVersion", "trimtabSnapshot"):
                header[key] = msgspec.json.decode(value)
            if (size := size + len(key) + len(value) + _FIELD_BYTES) > limits.OBJECT_BYTES:
                raise window.too_large()
        if not (more := window.take(b",")):
            window.expect(b"}", "',' or '}'")
    yield Piece((), header, last=True) if streamed else Piece([msgspec.json.encode(fields)], {}, last=True)


def _key(window: _Window) -> str:
    if window.peek() not in (b'"', b""):
        raise window.error("expected a key in double quotes")
    key = msgspec.json.decode(window.value(), type=str)
    window.expect(b":", "':'")
    return key


def _items(window: _Window, header: dict[str, Any]) -> Iterator[Piece | Run]:
    window.take(b"[")
    more = not window.take(b"]")
    while more:
        yield from window.items(header)
        if not (more := window.take(b",")):
            window.expect(b"]", "',' or ']'")
