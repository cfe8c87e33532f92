"""Knows that the process has been told to stop, from the instant of the signal.

Cancelling the program is not enough: the event loop hears of a signal only between callbacks, and a cancellation can
be swallowed by whatever was being awaited.
"""

import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from trimtab.errors import TrimtabError

_DEAF_SECONDS = 3
"""A loop that has not heard of the signal by then is held by one computation, which is broken off."""
_signals: list[int] = []
_raised: list[bool] = []


class Stopping(TrimtabError):
    """Something was held back, because the process has been told to stop."""


@contextmanager
def noting(numbers: Iterable[int]) -> Iterator[None]:
    """Enter it after the loop's handlers are set. They still run, since the loop reads signals from its own pipe."""
    for number in numbers:
        signal.signal(number, _note)
    try:
        yield
    except Stopping:
        pass
    finally:
        heard()
        _signals.clear()
        _raised.clear()


def _note(received: int, _: object) -> None:
    _signals.append(received)
    if len(_signals) == 1:
        signal.signal(signal.SIGALRM, lambda *_: check_running())
        signal.alarm(_DEAF_SECONDS)


def heard() -> None:
    """The event loop has got to the signal."""
    if _signals:
        signal.alarm(0)


def is_stopping() -> bool:
    return bool(_signals)


def check_running() -> None:
    if is_stopping():
        _raised.append(True)
        raise Stopping("the process has been told to stop")


def is_heeded() -> bool:
    """Whether the program is already unwinding. A cancellation would then only break off its cleaning up."""
    return bool(_raised)
