"""Any file as a stream of UTF-8: gzip is undone and other encodings are converted, whatever the file is called."""

import codecs
import errno
import gzip
import itertools
import json
import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from trimtab.errors import InputError
from trimtab.formats import limits

CHUNK_BYTES = 1 << 18  # small enough to stay in the processor's cache between splitting and decoding

_GZIP = b"\x1f\x8b"


class ChunkReader:
    """Chunks as a file, for libraries that want to call `read`."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._chunk = b""
        self._position = 0
        self.consumed = 0

    def read(self, size: int, /) -> bytes:
        data = self._chunk[self._position : self._position + size]
        self._position += len(data)
        while len(data) < size and (chunk := next(self._chunks, None)) is not None:
            self._chunk, self._position = chunk, min(len(chunk), size - len(data))
            data += chunk[: self._position]
        self.consumed += len(data)
        return data

    def seek(self, offset: int, /) -> int:
        raise OSError(errno.ESPIPE, "cannot seek")


def display_name(path: str) -> str:
    return "standard input" if path == "-" else path


def encoding_of(head: bytes) -> str:
    """UTF-8, 16 or 32, with or without a byte order mark, told from the first four bytes."""
    return json.detect_encoding(head)


def read_text(path: Path) -> str:
    """A small file, such as a token. Raises OSError."""
    data = path.read_bytes()
    return data.decode(encoding_of(data), "replace")


def read_chunks(path: str, errors: str = "strict") -> Iterator[bytes]:
    """The text of a file, or of standard input for `-`. Errors leave naming the file to the caller."""
    try:
        with _open(path) as file:
            total = 0
            for chunk in _as_utf8(_unpacked(iter(lambda: file.read(CHUNK_BYTES), b"")), errors):
                total += len(chunk)
                if total > limits.FILE_BYTES:
                    raise InputError(f"larger than the limit of {limits.size(limits.FILE_BYTES)}")
                yield chunk
    except OSError as error:
        raise InputError(f"cannot read it: {(error.strerror or str(error)).lower()}") from None


def read_bytes(path: str, limit: int) -> bytes:
    data = bytearray()
    for chunk in read_chunks(path):
        data += chunk
        if len(data) > limit:
            raise InputError(f"larger than the limit of {limits.size(limit)} for this kind of file")
    return bytes(data)


def peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first chunk, and all of them."""
    first = next(chunks, b"")
    return first, itertools.chain([first], chunks)


def _open(path: str) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb")


def _unpacked(chunks: Iterator[bytes]) -> Iterator[bytes]:
    head, chunks = peek(chunks)
    if not head.startswith(_GZIP):
        yield from chunks
        return
    packed = ChunkReader(chunks)
    head, chunks = peek(_gunzip(packed))
    if head.startswith(_GZIP):  # a browser or a proxy packed it once more
        chunks = _gunzip(ChunkReader(chunks))
    total = 0
    for chunk in chunks:
        total += len(chunk)
        if total > limits.FREE_EXPANSION_BYTES and total > limits.GZIP_RATIO * packed.consumed:
            raise InputError(f"unpacks to over {limits.GZIP_RATIO} times its size, the limit for gzip")
        yield chunk


def _gunzip(packed: ChunkReader) -> Iterator[bytes]:
    try:
        with gzip.GzipFile(fileobj=packed, mode="rb") as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")
    except EOFError:
        raise InputError("the gzip data is cut short; copy or make the file again") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"the gzip data is damaged ({error})") from None


def _as_utf8(chunks: Iterator[bytes], errors: str) -> Iterator[bytes]:
    head = next(chunks, b"")
    if (encoding := encoding_of(head)).startswith("utf-8"):
        yield head.removeprefix(codecs.BOM_UTF8)
        yield from chunks
        return
    try:
        yield from map(str.encode, codecs.iterdecode(itertools.chain([head], chunks), encoding, errors))
    except UnicodeError:
        raise InputError(f"binary data, or {encoding.upper()} text that is damaged; save it as UTF-8") from None
