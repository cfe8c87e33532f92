"""Keeps a long-running program's memory level, and its pauses short."""

import asyncio
import ctypes
import gc
import sys

_PERIOD_SECONDS = 30
_THAW_SECONDS = 600
_SWITCH_SECONDS = 10e-6
_NEVER = 2**31 - 1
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


async def keep_responsive() -> None:
    """For an event loop that must answer within milliseconds while another thread computes. Start it after loading.

    The loop gives up the GIL at each system call and TLS record, and then waits a switch interval to get it back. A
    full collection stops every thread while it walks the heap, so those are left to `keep_level`, and what has lived
    long is kept out of them. That is thawed now and then, since some of it becomes garbage.
    """
    interval, thresholds = sys.getswitchinterval(), gc.get_threshold()
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(*thresholds[:2], _NEVER)
    try:
        while True:
            gc.collect()
            gc.freeze()
            await asyncio.sleep(_THAW_SECONDS)
            gc.unfreeze()
    finally:
        gc.unfreeze()
        gc.set_threshold(*thresholds)
        sys.setswitchinterval(interval)
