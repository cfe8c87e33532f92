"""Times a whole `trimtab sentinel audit` process on a large scrape: `python -m lab.bench_sentinel`."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from typing import Any, NamedTuple

_STRATEGIES = ("LowNodeUtilization", "RemoveDuplicates", "PodLifeTime", "RemovePodsViolatingNodeTaints")


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def scrape_lines(series: int) -> Iterator[str]:
    """Every series is an eviction counter that has to be read, which is the worst case. Each stands at 1."""
    for index in range(series):
        rest, node = divmod(index, 5000)
        namespace, strategy = divmod(rest, len(_STRATEGIES))
        yield (
            f'descheduler_pods_evicted_total{{namespace="team-{namespace}",node="ip-10-0-{node}.compute.internal",'
            f'profile="default",result="success",strategy="{_STRATEGIES[strategy]}"}} 1\n'
        )
    yield f"descheduler_loop_duration_seconds_count {series}\n"
    yield "process_start_time_seconds 1.7e+09\n"


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def served(folder: Path) -> Iterator[str]:
    with HTTPServer(("127.0.0.1", 0), partial(_QuietFiles, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def audit(url: str, archive: Path, series: int) -> Run:
    command = [sys.executable, "-m", "trimtab", "sentinel", "audit", f"--metrics-url={url}", f"--state={archive}"]
    start = time.perf_counter()
    # An empty environment, so that no webhook of the user's hears of this.
    with subprocess.Popen([*command, "-o", "json"], stdout=subprocess.PIPE, env={}) as child:
        output = child.stdout.read() if child.stdout else b""
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - start
    if child.returncode or json.loads(output)["pods_evicted"] != series:
        raise SystemExit(f"the audit did not count {series} evictions: {output.decode()}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(seconds, usage.ru_utime + usage.ru_stime, peak / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=5)
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, served(folder := Path(name)) as url:
        with (folder / "metrics").open("w") as file:
            file.writelines(scrape_lines(flags.series))
        runs = [audit(url, folder / f"{number}.db", flags.series) for number in range(flags.runs)]
    print(
        f"{flags.series} series over HTTP, median of {len(runs)} runs:"
        f" {statistics.median(run.seconds for run in runs):.2f} s"
        f" ({statistics.median(run.cpu_seconds for run in runs):.2f} s of CPU),"
        f" peak memory {max(run.megabytes for run in runs):.0f} MB"
    )


if __name__ == "__main__":
    main()
