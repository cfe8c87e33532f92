"""Work that never ends does not keep a program from stopping."""

import asyncio
import os
import signal
import threading

import pytest

from trimtab.live import stopping
from trimtab.live.lifecycle import in_thread, run_until_signalled


async def test_a_plan_that_nobody_waits_for_is_broken_off():
    ended = threading.Event()

    def endless():
        try:
            while True:
                pass
        finally:
            ended.set()

    with pytest.raises(TimeoutError):
        await asyncio.wait_for(in_thread(endless, interrupt=True), 0.05)
    assert ended.wait(30)


def test_sigterm_ends_a_computation_that_holds_the_event_loop(monkeypatch):
    monkeypatch.setattr(stopping, "_DEAF_SECONDS", 1)
    cleaned = []

    async def program():
        try:
            os.kill(os.getpid(), signal.SIGTERM)
            while True:
                pass
        finally:
            cleaned.append(True)

    before = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT, signal.SIGALRM)}
    try:
        assert (run_until_signalled(program()), cleaned) == (None, [True])
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
