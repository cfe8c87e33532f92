"""The sentinel on a large scrape, a large archive and a large cluster: `python -m lab.bench_sentinel`."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from lab.bench import measure
from lab.bench.offline import POLICY
from lab.bench.seeding import Seeder
from lab.controlplane import ControlPlane, key_of
from lab.controlplane.api import ApiFailure
from lab.generate import generate
from lab.generate.manifests import foundations
from trimtab.sentinel.archive import locked, read_disruptions, read_history, record
from trimtab.sentinel.disruptions.record import Disruption, Downtime
from trimtab.sentinel.disruptions.store import Filter

_ACTORS = ("karpenter", "trimtab", "unknown")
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


def time_audits(series: int, count: int) -> None:
    with tempfile.TemporaryDirectory() as name, served(folder := Path(name)) as url:
        with (folder / "metrics").open("w") as file:
            file.writelines(scrape_lines(series))
        runs = [audit(url, folder / f"{number}.db", series) for number in range(count)]
    print(
        f"{series} series over HTTP, median of {len(runs)} runs:"
        f" {statistics.median(run.seconds for run in runs):.2f} s"
        f" ({statistics.median(run.cpu_seconds for run in runs):.2f} s of CPU),"
        f" peak memory {max(run.megabytes for run in runs):.0f} MB"
    )


def made_up(count: int, now: datetime) -> Iterator[Disruption]:
    """One a minute, of 2,000 workloads on 1,000 nodes. Every tenth is an outage."""
    for number in range(count):
        when, namespace, app = now - timedelta(minutes=count - number), f"team-{number % 40}", f"app-{number % 2000}"
        subjects = [f"{namespace}/{kind}/{app}" for kind in ("Deployment", "Service")]
        found = Disruption(
            id=str(uuid.UUID(int=number)),
            time=when,
            pod=f"{namespace}/{app}-7d4b9c6f5-{number:05x}",
            workload=subjects[0],
            node=f"ip-10-0-{number % 1000}.compute.internal",
            actor=_ACTORS[number % len(_ACTORS)],
            reason="Underutilized",
            witnessed=True,
        )
        back = when + timedelta(seconds=12)
        yield found.with_outages([] if number % 10 else [Downtime(each, back) for each in subjects], now)


def time_listings(count: int, runs: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        with locked(archive := Path(name) / "sentinel.db"):
            record(archive, "prod", made_up(count, datetime.now(UTC)), [])
        command = [sys.executable, "-m", "trimtab", "sentinel", "disruptions", f"--state={archive}"]
        for flags in ("-o table", "-o json", "-o csv", "--actor karpenter", "--workload app-7", "-n team-3 --since 7d"):
            costs = sorted(measure.run([*command, *flags.split()]) for _ in range(runs))
            median = costs[len(costs) // 2]
            measure.say(f"{count:,} disruptions, {flags}", f"{median}; {len(median.output.splitlines()):,} lines")


def weigh_watch(nodes: int) -> None:
    """Through two audits, each of which lists the cluster beside the pods that are followed, and 100 evictions."""
    with ControlPlane() as plane:
        plane.apiserver.kill()  # it would otherwise follow every write
        generated = generate(nodes)
        Seeder(plane.etcd_port).put(chain(foundations(), generated.nodes, generated.objects()))
        plane.restart_apiserver()
        archive = plane.folder / "sentinel.db"
        flags = [f"--kubeconfig={plane.kubeconfig}", f"--state={archive}", "--secure-port=0", "--timeout=2m"]
        watch = plane.trimtab("sentinel", "watch", *flags, "--schedule=* * * * *", f"--policy-config-file={POLICY}")
        watch.wait_until(lambda: archive.exists() and read_disruptions(archive, Filter())[1], "the pods' list", 600)
        evicted = 0
        for pod in plane.api.request("GET", "/api/v1/pods?limit=2000")["items"]:
            eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}}
            if evicted < 100 and pod["status"]["phase"] == "Running" and "DaemonSet" not in str(pod["metadata"]):
                with suppress(ApiFailure):  # a budget
                    plane.api.raw("POST", plane.api.path("Pod", key_of(pod), "eviction"), eviction)
                    evicted += 1
        watch.wait_until(lambda: len(read_disruptions(archive, Filter())[0]) == evicted, "every eviction", 600)
        watch.wait_until(
            lambda: sum(each.pods_evicted is not None for each in read_history(archive)) > 1, "audits", 600
        )
        pods, peak = sum(len(on) for _, on in generated.apps), measure.peak_megabytes(watch.pid)
        measure.say(f"watch on {nodes:,} nodes, {pods:,} pods", f"peak {peak:.0f} MB; {evicted} evictions recorded")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=100_000, help="0 leaves that part out, as for the next two")
    parser.add_argument("--disruptions", type=int, default=100_000)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=5)
    flags = parser.parse_args()
    if flags.series:
        time_audits(flags.series, flags.runs)
    if flags.disruptions:
        time_listings(flags.disruptions, flags.runs)
    if flags.nodes:
        weigh_watch(flags.nodes)


if __name__ == "__main__":
    main()
