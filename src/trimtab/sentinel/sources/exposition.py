"""Reads the Prometheus text format as it arrives, and keeps only the descheduler's counters.

prometheus_client's parser is not used: it takes a body that was cut short, renames `x` to `x_total` (upstream has
both), and refuses a whole scrape for one odd label in a family that is of no interest.
"""

import codecs
import re

from trimtab.formats.streams import encoding_of
from trimtab.sentinel.observations import Reading
from trimtab.sentinel.sources.samples import BRAKE, WANTED, Samples, SourceError

MAX_BYTES = 128 * 2**20
MAX_LINE = 2**16

_QUOTED = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_NAME = r"[a-zA-Z_:][a-zA-Z0-9_:]*+"
# The first form is the usual one, and is there for speed.
_PAIR = rf"(?:{_NAME}={_QUOTED}|\s*+(?:{_NAME}\s*+=\s*+{_QUOTED}|{_QUOTED}(?:\s*+=\s*+{_QUOTED})?)\s*+)"
_SAMPLE = re.compile(
    rf"({_NAME}|(?={{))(?:\s*+{{((?:{_PAIR}(?:,|(?=}})))*+)\s*+}}\s*+|\s++)"
    r"([-+]?(?:[0-9.]++(?:[eE][-+]?[0-9]++)?|(?i:inf(?:inity)?|nan)))(?:\s++[-+0-9.eE]++)?(?:\s++#.*)?",
    re.ASCII,
)
_LABEL = re.compile(rf'({_NAME})\s*+=\s*+"((?:[^"\\]++|\\.)*+)"')
_KEPT_LABELS = ("result", "strategy")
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
            if len(self._head) < 4 and not final:
                return ""
            self._decoder = codecs.getincrementaldecoder(encoding_of(self._head))("replace")
            data, self._head = self._head, b""
        return self._decoder.decode(data, final)

    def _read(self, line: str) -> None:
        self._lines += 1
        if len(line) > MAX_LINE:
            raise SourceError(f"line {self._lines} is longer than {MAX_LINE} characters, so these are not metrics")
        if (line := line.strip()) and line[0] != "#":
            self._read_sample(line)

    def _read_sample(self, line: str) -> None:
        sample = _SAMPLE.fullmatch(line)
        if sample is None:
            what = "is HTML, not metrics" if line[0] == "<" else f"is not a metric: {line[:60]!r}"
            raise SourceError(f"line {self._lines} {what}")
        name, labels, value = sample.groups("")
        if name in WANTED:
            found = dict(_LABEL.findall(labels))
            result, strategy = (_unescaped(found.get(key, "")) for key in _KEPT_LABELS)
            self._samples.add(name, labels, result, strategy, value)
        elif name in BRAKE:
            self._samples.add_brake(name, {key: _unescaped(text) for key, text in _LABEL.findall(labels)}, value)
        elif name.startswith(_BEFORE_START_TIME):
            self._start_time_due = True


def _unescaped(value: str) -> str:
    return _ESCAPE.sub(lambda escape: "\n" if escape[1] == "n" else escape[1], value)
