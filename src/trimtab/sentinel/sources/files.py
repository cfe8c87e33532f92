"""A scrape that was saved to a file, gzipped or not."""

import gzip
import re
import zlib
from pathlib import Path
from urllib.parse import unquote, urlsplit

from trimtab.sentinel.observations import Reading
from trimtab.sentinel.sources.exposition import ExpositionReader
from trimtab.sentinel.sources.samples import SourceError
from trimtab.sentinel.wording import one_line

_HOST_AND_PORT = re.compile(r"[^/]+:\d+(/.*)?")


def read_file(source: str) -> Reading:
    path = Path(unquote(urlsplit(source).path) if source.startswith("file://") else source)
    reader = ExpositionReader()
    try:
        with path.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            while piece := stream.read(2**16):
                reader.feed(piece)
    except (OSError, EOFError, zlib.error) as error:
        hint = "; if it is an address, start --metrics-url with https://" if _HOST_AND_PORT.fullmatch(source) else ""
        raise SourceError(f"cannot read the file: {getattr(error, 'strerror', None) or error}{hint}") from None
    return reader.finish(one_line(source), edited=True)
