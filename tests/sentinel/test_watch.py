import asyncio
import sys
from datetime import timedelta

import aiohttp

from lab.controlplane import free_port
from lab.controlplane.process import Process
from tests.sentinel.scrapes import START, check, exposition, path_of
from trimtab.live.cron import Schedule
from trimtab.live.lifecycle import background
from trimtab.live.server import Serving
from trimtab.sentinel import watch as watching
from trimtab.sentinel.archive import read_history
from trimtab.sentinel.runner import Sentinel
from trimtab.sentinel.sources.metrics import MetricsSource


async def test_scrapes_between_audits_find_a_burst_that_the_mean_hides(serve, tmp_path, monkeypatch):
    """Each scrape shows one more cycle, and moves the clock on by five minutes."""
    totals, scraped, archive, port = [0, 1, 31, 32, 33], [], tmp_path / "a.db", free_port()

    def next_cycle(handler):
        if len(scraped) == len(totals):
            handler.server.closing.wait()
            return
        scraped.append(totals[len(scraped)])
        handler.answer(200, exposition(scraped[-1], len(scraped)))

    def clock():
        return START + timedelta(minutes=5 * len(scraped))

    monkeypatch.setattr(watching, "wall_clock", clock)
    sentinel = Sentinel("prod", metrics=MetricsSource([serve(next_cycle).url]), archive=archive, clock=clock)
    program = watching.watch(sentinel, Schedule("*/20 * * * *"), timedelta(milliseconds=1), Serving("127.0.0.1", port))
    async with background(program), aiohttp.ClientSession() as session:
        page = ""
        while 'audits_total{status="ALERT"} 1' not in page:
            await asyncio.sleep(0.02)
            if scraped:
                page = await (await session.get(f"https://127.0.0.1:{port}/metrics", ssl=False)).text()
    _, second = read_history(archive)
    assert (second.pods_evicted, second.strategy_runs, check(second, "burst").value) == (33, 4, 30)
    samples = dict(line.rsplit(" ", 1) for line in page.splitlines())
    assert float(samples["trimtab_sentinel_last_audit_timestamp_seconds"]) == second.audit_timestamp.timestamp()
    assert samples['trimtab_sentinel_check_firing{check="burst"}'] == "1.0"
    assert samples['trimtab_sentinel_evictions_total{result="success"}'] == "33.0"


def test_the_command_audits_at_once_logs_one_line_and_stops_on_sigterm(tmp_path):
    flags = ["--metrics-url", path_of("11"), "--state", tmp_path / "a.db", "--secure-port=0", "--schedule=@yearly"]
    process = Process([sys.executable, "-m", "trimtab", "sentinel", "watch", *flags], tmp_path / "log")
    try:
        process.wait_for_log("status=NOMINAL")
    finally:
        assert process.stop() == 0
    assert len(process.log().splitlines()) == len(read_history(tmp_path / "a.db")) == 1


def test_an_alert_outlives_the_longest_gap_of_the_schedule():
    assert watching.longest_gap(Schedule("*/20 * * * *"), START) == timedelta(minutes=20)
    assert watching.longest_gap(Schedule("0 9-17 * * 1-5"), START) == timedelta(hours=64)
