import asyncio
import gc
import sys
import weakref

from trimtab.live import memory
from trimtab.live.lifecycle import background, run_until_signalled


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


def test_a_responsive_program_starts_no_full_collection_and_leaks_nothing_that_it_froze(monkeypatch):
    def settings():
        return sys.getswitchinterval(), gc.get_threshold()

    async def program():
        buffer = Buffer()
        buffer.cycle, gone = buffer, weakref.ref(buffer)
        async with background(memory.keep_responsive()):
            await asyncio.sleep(0)
            del buffer
            gc.collect()
            assert gone() and sys.getswitchinterval() < 0.001
            full = gc.get_stats()[2]["collections"]
            plan = [[] for _ in range(300_000)]
            assert plan and gc.get_stats()[2]["collections"] == full
            for _ in range(2):
                await asyncio.sleep(0)
            assert not gone()

    monkeypatch.setattr(memory, "_THAW_SECONDS", 0)
    before = settings()
    asyncio.run(program())
    assert settings() == before and not gc.get_freeze_count()
