"""Reads the Prometheus text format as it arrives, and keeps only the descheduler's counters.

prometheus_client's parser is not used: it takes a body that was cut short, renames `x` to `x_total` (upstream has
both), and builds every sample of every family.
"""

import codecs
import re

from trimtab.sentinel.observations import Reading
from trimtab.sentinel.sources.samples import WANTED, Samples, SourceError

MAX_BYTES = 128 * 2**20
MAX_LINE = 2**16

_QUOTED = r'"(?:[^"\\]++|\\.)*+"'
_NAME = r"[a-zA-Z_:][a-zA-Z0-9_:]*+"
_PAIR = rf"\s*+(?:{_NAME}|{_QUOTED})\s*+(?:=\s*+{_QUOTED}\s*+)?"
_SAMPLE = re.compile(
    rf"({_NAME}|(?={{))(?:\s*+{{((?:{_PAIR},)*+(?:{_PAIR})?)\s*+}}\s*+|\s++)"
    r"([-+]?(?:[0-9.]++(?:[eE][-+]?[0-9]++)?|(?i:inf(?:inity)?|nan)))(?:\s++[-+0-9.eE]++)?(?:\s++#.*)?",
    re.ASCII,
)
_LABEL = re.compile(rf'({_NAME})\s*+=\s*+"((?:[^"\\]++|\\.)*+)"')
_ESCAPE = re.compile(r"\\(.)")
# Upstream's server prints these before its own metrics, and its start time after them.
_BEFORE_START_TIME = ("aggregator_", "apiserver_")


class ExpositionReader:
    """Feed it a scrape in pieces of any size. Anything that is not a whole scrape raises SourceError."""

    def __init__(self) -> None:
        self._samples = Samples()
        self._decoder: codecs.IncrementalDecoder | None = None
        self._head = b""
        self._rest = ""
        self._size = 0
        self._lines = 0
        self._start_time_due = False

    def feed(self, data: bytes) -> None:
        self._size += len(data)
        if self._size > MAX_BYTES:
            raise SourceError(f"the metrics do not end within {MAX_BYTES // 2**20} MiB")
        *lines, self._rest = (self._rest + self._decode(data)).split("\n")
        for line in lines:
            self._read(line)
        if len(self._rest) > MAX_LINE:
            self._read(self._rest)

    def finish(self, address: str, *, edited: bool = False) -> Reading:
        """`edited` is for files, which may have lost their last newline without losing anything else."""
        last = (self._rest + self._decode(b"", final=True)).strip()
        if last.startswith("<") or (last and edited):
            self._read(last)
        elif last and last != "# EOF":
            raise SourceError("the metrics were cut short: they end in the middle of a line")
        reading = self._samples.reading(address)
        if self._start_time_due and reading.started is None:
            raise SourceError("the metrics were cut short: they end before process_start_time_seconds")
        return reading

    def _decode(self, data: bytes, final: bool = False) -> str:
        if self._decoder is None:
            self._head += data
            if len(self._head) < len(codecs.BOM_UTF16) and not final:
                return ""
            wide = self._head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            self._decoder = codecs.getincrementaldecoder("utf-16" if wide else "utf-8-sig")("replace")
            data, self._head = self._head, b""
        return self._decoder.decode(data, final)

    def _read(self, line: str) -> None:
        self._lines += 1
        if len(line) > MAX_LINE:
            raise SourceError(f"line {self._lines} is longer than {MAX_LINE} characters, so these are not metrics")
        line = line.strip()
        if not line or line[0] == "#":
            return
        sample = _SAMPLE.fullmatch(line)
        if sample is None:
            what = "is HTML, not metrics" if line[0] == "<" else f"is not a metric: {line[:60]!r}"
            raise SourceError(f"line {self._lines} {what}")
        name, labels, value = sample.groups()
        if name in WANTED:
            self._samples.add(name, _labels(labels or ""), value)
        elif name.startswith(_BEFORE_START_TIME):
            self._start_time_due = True


def _labels(text: str) -> dict[str, str]:
    labels = dict(_LABEL.findall(text))
    if "\\" in text:
        return {name: _ESCAPE.sub(lambda m: "\n" if m[1] == "n" else m[1], value) for name, value in labels.items()}
    return labels
