"""Knows that the process has been told to stop, from the instant of the signal.

Cancelling the program is not enough: the event loop hears of a signal only between callbacks, and a cancellation can
be swallowed by whatever was being awaited.
"""

import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from trimtab.errors import TrimtabError

_signals: list[int] = []
_raised: list[bool] = []


class Stopping(TrimtabError):
    """Something was held back, because the process has been told to stop."""


@contextmanager
def noting(numbers: Iterable[int]) -> Iterator[None]:
    """Enter it after the loop's handlers are set. They still run, since the loop reads signals from its own pipe."""
    for number in numbers:
        signal.signal(number, lambda received, _: _signals.append(received))
    try:
        yield
    except Stopping:
        pass
    finally:
        _signals.clear()
        _raised.clear()


def is_stopping() -> bool:
    return bool(_signals)


def check_running() -> None:
    if is_stopping():
        _raised.append(True)
        raise Stopping("the process has been told to stop")


def is_heeded() -> bool:
    """Whether the program is already unwinding. A cancellation would then only break off its cleaning up."""
    return bool(_raised)
