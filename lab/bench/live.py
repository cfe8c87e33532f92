"""Both schedulers, one after the other, on one real control plane and the same pending pods."""

import json
import re
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import psutil

from lab.bench import scenarios
from lab.bench.devices import devices
from lab.bench.measure import peak_megabytes, run, say
from lab.bench.offline import POLICY, TRIMTAB
from lab.bench.scenarios import PREFIX, Scenario
from lab.bench.seeding import Seeder
from lab.controlplane import ControlPlane
from lab.controlplane.process import Process, free_port, wait_for
from lab.generate import Generated
from lab.generate.apps import NAMESPACES
from lab.generate.manifests import foundations

_ALGORITHM = "scheduler_scheduling_algorithm_duration_seconds"
_UNBOUND = "/api/v1/pods?fieldSelector=spec.nodeName%3D"
_LIMIT = 900  # seconds, for any one step
_SCHEDULING_LIMIT = 270  # seconds; a scheduler that needs longer is judged by what it has done so far


class Result(NamedTuple):
    decision_ms: float
    per_second: float  # from the first change to a pod to the last binding
    with_events: float  # the same, until the last pod's Scheduled Event is stored too
    megabytes: float
    unbound: int

    def __str__(self) -> str:
        rates = f"{self.per_second:.1f} bound/s ({self.with_events:.1f} to the last Event)"
        ending = f"; stopped with {self.unbound:,} pods unbound" if self.unbound else ""
        return f"{self.decision_ms:.3f} ms a decision, {rates}, {self.megabytes:,.0f} MB{ending}"


class Bench:
    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane
        self._seeder = Seeder(plane.etcd_port)

    def run(self, generated: Generated, pods: int, wanted: Sequence[str], upstream: Path | None) -> None:
        self._seeder.put([*foundations(), *generated.nodes])
        if "plain" in wanted:
            self._compare(scenarios.plain(2 * pods))
        if "devices" in wanted:
            self._compare(devices(generated.nodes, pods, Random(1)))
        if set(wanted) <= {"plain", "devices"}:
            return
        self._plane.apiserver.kill()  # it would otherwise follow every write
        self._seeder.put(generated.objects())
        self._plane.restart_apiserver()
        cluster, random = generated.cluster(), Random(1)
        prepared = [
            scenarios.mixed(generated, cluster, pods, random),
            scenarios.different(generated, cluster, pods // 4, random),
            scenarios.storm(cluster, pods // 20, random),  # on 5,000 nodes, kube-scheduler takes seconds for each
        ]
        del cluster
        for scenario in prepared:
            if scenario.name in wanted:
                self._compare(scenario)
        if "plan" in wanted:
            self._plan(upstream)

    def _compare(self, scenario: Scenario) -> None:
        theirs, ours = self._measure(scenario, trimtab=False), self._measure(scenario, trimtab=True)
        print(f"\n{scenario.name}: {len(scenario.pending):,} pending pods")
        say("  kube-scheduler", theirs)
        say("  trimtab", ours)
        ratios = [f"{theirs.decision_ms / ours.decision_ms:.1f}x faster"]
        if theirs.per_second:
            pods, events = ours.per_second / theirs.per_second, ours.with_events / theirs.with_events
            ratios.append(f"{pods:.1f}x the pods ({events:.1f}x)")
        say("  ratios", ", ".join([*ratios, f"1/{theirs.megabytes / ours.megabytes:.1f} of the memory"]))

    def _measure(self, scenario: Scenario, *, trimtab: bool) -> Result:
        self._seeder.put([*scenario.objects, *scenario.running, *scenario.pending])
        self._settle()
        times: list[float] = []
        version = self._plane.api.request("GET", "/api/v1/pods?limit=1")["metadata"]["resourceVersion"]
        watching = (version, len(scenario.pending), times)
        watcher = threading.Thread(target=self._note_bindings, args=watching, daemon=True)
        watcher.start()
        scheduler, port = self._start(trimtab)
        watcher.join(_SCHEDULING_LIMIT)
        if not (times and scheduler.running):
            raise RuntimeError(f"the scheduler ended, or did nothing:\n{scheduler.log()[-2000:]}")
        began, bound, last = times[0], len(times) - 1, times[-1]
        if unbound := len(scenario.pending) - bound:
            last = time.monotonic()
        else:
            # A pod that preempts also gets FailedScheduling, and its victim Preempted.
            events = len(scenario.pending) * (3 if scenario.running else 1)
            wait_for(lambda: self._seeder.count("/registry/events/") >= events, "the Events", _LIMIT)
        finished, peak = time.monotonic(), peak_megabytes(scheduler.pid)
        metrics = self._plane.scrape(port) or ""
        scheduler.kill()
        self._clear()
        total, count = (
            sum(map(float, re.findall(rf"^{_ALGORITHM}_{part} (\S+)", metrics, re.M))) for part in ("sum", "count")
        )
        return Result(1e3 * total / count, bound / (last - began), bound / (finished - began), peak, unbound)

    def _start(self, trimtab: bool) -> tuple[Process, int]:
        """Neither has a Lease or a client rate limit. kube-scheduler keeps its default node sampling."""
        if not trimtab:
            return self._plane.start_scheduler(), self._plane.scheduler_port
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": False},
            "clientConnection": {"kubeconfig": str(self._plane.kubeconfig), "qps": 100_000, "burst": 100_000},
        }
        port = free_port()
        flags = ["--bind-address=127.0.0.1", f"--secure-port={port}"]
        return self._plane.trimtab("scheduler", "--config", self._plane.write("trimtab", config), *flags), port

    def _note_bindings(self, version: str, count: int, times: list[float]) -> None:
        """A pod that is bound leaves the set of pods without a node, which a watch reports as a deletion."""
        deadline = time.monotonic() + _LIMIT
        while time.monotonic() < deadline:  # the server drops a watch that falls behind
            for line in self._plane.api.stream(f"{_UNBOUND}&watch=1&resourceVersion={version}", _LIMIT):
                version = re.findall(rb'"resourceVersion":"([0-9]+)"', line[:600])[0].decode()
                if not times:
                    times.append(time.monotonic())  # the scheduler's first act, which in a storm is a nomination
                if line.startswith(b'{"type":"DELETED"'):
                    times.append(time.monotonic())
                    if len(times) > count:
                        return

    def _clear(self) -> None:
        for namespace in ("default", *NAMESPACES):
            self._seeder.delete(f"/registry/pods/{namespace}/{PREFIX}")
        for folder in ("deviceclasses", "resourceslices", "resourceclaims/default"):
            self._seeder.delete(f"/registry/{folder}/{PREFIX}")
        self._seeder.delete("/registry/events/")

    def _settle(self) -> None:
        """Waits until the API server has caught up with the writes, so that neither scheduler pays for them."""
        server = psutil.Process(self._plane.apiserver.pid)
        wait_for(lambda: server.cpu_percent(interval=1) < 15, "an idle API server", _LIMIT)

    def _plan(self, upstream: Path | None) -> None:
        self._settle()
        flags: list[str | Path] = ["--kubeconfig", self._plane.kubeconfig, "--policy-config-file", POLICY]
        ours = run([*TRIMTAB, "plan", *flags, "--steer", "-o", "json"], _LIMIT)
        plan = json.loads(ours.output)
        print(f"\nplan: {POLICY.name}")
        say("  trimtab --steer, whole cycle", f"{ours}, {len(plan['moves']) + len(plan['later']):,} moves")
        if upstream:  # last, since it really evicts: its first dry-run cycle would see an empty cluster
            limits = ["--client-connection-qps=100000", "--client-connection-burst=100000"]
            theirs = run(
                [upstream, *flags, *limits, "--bind-address=127.0.0.1", f"--secure-port={free_port()}"], _LIMIT
            )
            say("  upstream descheduler", theirs)
            say("  ratio", f"{theirs.cpu_seconds / ours.cpu_seconds:.1f}x less CPU time")
