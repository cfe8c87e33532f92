"""Runs a program until it ends or is told to, with its background tasks."""

import asyncio
import ctypes
import signal
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from functools import cache
from typing import Any, TypeVar

from trimtab.live.memory import keep_level
from trimtab.live.stopping import heard, is_heeded, noting

T = TypeVar("T")


def run_until_signalled(program: Coroutine[Any, Any, T]) -> T | None:
    """SIGTERM, SIGINT or SIGHUP cancels the program, which then gives None. A second SIGTERM or SIGINT kills it."""

    async def supervise() -> T | None:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(program)

        @cache  # it runs once, though a terminal that closes may send SIGHUP twice
        def stop() -> None:
            heard()
            if not is_heeded():
                task.cancel()
            for number in (signal.SIGTERM, signal.SIGINT):
                loop.remove_signal_handler(number)
                signal.signal(number, signal.SIG_DFL)

        numbers = [signal.SIGTERM, signal.SIGINT]
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
            numbers.append(signal.SIGHUP)
        for number in numbers:
            loop.add_signal_handler(number, stop)
        async with background(keep_level()):
            with noting(numbers), suppress(asyncio.CancelledError):
                return await task
        return None

    return asyncio.run(supervise())


@asynccontextmanager
async def background(*jobs: Coroutine[Any, Any, Any]) -> AsyncIterator[None]:
    """Runs jobs for the length of a block. The first failure, theirs or the block's, ends all and is raised as is."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
            yield
            for task in tasks:
                task.cancel()
    except BaseExceptionGroup as failures:
        failure = failures.exceptions[0]
        raise failure from failure.__cause__


class _Interrupted(BaseException):
    """Not an Exception, so that no plugin catches it by accident."""


async def in_thread(work: Callable[[], T], *, interrupt: bool = False) -> T:
    """Like `asyncio.to_thread`, but a program that is told to end does not wait for the work to.

    With `interrupt`, work that nobody waits for any more is broken off wherever it is, even in a plugin's endless
    loop. It must then change nothing that outlives it.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        with suppress(_Interrupted):
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(work())
                except _Interrupted:
                    raise
                except BaseException as error:
                    outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        return await asyncio.wrap_future(outcome)
    finally:
        if interrupt and outcome.running():
            raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
            raise_in(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(_Interrupted))
