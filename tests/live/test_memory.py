import asyncio
import gc
import weakref

from trimtab.live import memory
from trimtab.live.lifecycle import run_until_signalled


class Buffer:
    pass


def test_a_running_program_frees_garbage_that_python_would_leave(monkeypatch):
    monkeypatch.setattr(memory, "_PERIOD_SECONDS", 0)

    async def program():
        buffer = Buffer()
        buffer.cycle, gone = buffer, weakref.ref(buffer)
        del buffer
        for _ in range(5):
            await asyncio.sleep(0)
        return gone() is None

    gc.disable()
    try:
        assert run_until_signalled(program())
    finally:
        gc.enable()
