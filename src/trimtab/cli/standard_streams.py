"""Standard output and error that cannot be written. Guarding the descriptors tells their failures from all others."""

import io
import os
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

_CLOSED_PIPE = 141  # what a shell reports for a program that SIGPIPE ended


class _OutputLost(BaseException):
    """Not an Exception, so that nothing on its way up takes it for a failure of a file, a socket or a plugin."""


class _Descriptor(io.FileIO):
    """Keeps the first failure, and drops all that is written after it."""

    failure: OSError | None = None
    interrupts = False

    def write(self, data: Any, /) -> int:
        if self.failure is None:
            try:
                while (written := super().write(data)) is None:  # another process has made it non-blocking
                    select.select([], [self], [])
                return written
            except OSError as error:
                self.failure = error
                if self.interrupts:
                    raise _OutputLost from error
        return len(data)


@contextmanager
def guarded_streams(exit_code: int, *, interrupt: bool) -> Iterator[None]:
    """A failure of standard output decides how the block exits, and with `interrupt` it ends the block at once.

    A failure of standard error changes nothing: there is nowhere to report it, and the result is still whole.
    """
    sys.stdout, output = _guarded(sys.stdout)
    sys.stderr, _ = _guarded(sys.stderr)
    output.interrupts = interrupt
    try:
        yield
    finally:
        output.interrupts = False
        sys.stdout.flush()
        if isinstance(output.failure, BrokenPipeError):
            sys.exit(_CLOSED_PIPE)
        if output.failure:
            print(f"error: cannot write to standard output: {str(output.failure.strerror).lower()}", file=sys.stderr)
            sys.exit(exit_code)


def _guarded(stream: TextIO | None) -> tuple[TextIO, _Descriptor]:
    if stream is None:  # closed, as by `>&-`; a descriptor that is open for reading refuses writes in the same way
        stream = open(os.open(os.devnull, os.O_RDONLY), closefd=False)  # noqa: SIM115
    descriptor = _Descriptor(stream.fileno(), "w", closefd=False)
    by_line = bool(stream.line_buffering or getattr(stream, "write_through", False))
    # With "replace", a terminal that is not UTF-8 does not end the program.
    return io.TextIOWrapper(io.BufferedWriter(descriptor), stream.encoding, "replace", None, by_line), descriptor
