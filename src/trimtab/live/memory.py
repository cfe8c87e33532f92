"""Keeps a long-running program's memory level."""

import asyncio
import ctypes
import gc
import sys

_PERIOD_SECONDS = 30
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release() -> None:
    """Frees garbage that is in cycles, and hands the freed memory back to the system.

    A broken request leaves a cycle that holds its buffers. Python collects by the number of objects and not their
    size, so these can pile up; and glibc keeps what a large buffer once took unless it is asked to trim.
    """
    gc.collect()
    if _trim:
        _trim(0)


async def keep_level() -> None:
    while True:
        await asyncio.sleep(_PERIOD_SECONDS)
        release()
