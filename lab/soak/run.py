"""One run: rounds of faults and turnover, each followed by a calm in which everything must come right."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Event

from lab.controlplane import ApiFailure, ControlPlane, Kubelets
from lab.controlplane.webhook import register_steering
from lab.soak import breakages, judges, services
from lab.soak.activity import ALL_FAULTS, all_work
from lab.soak.balancer import Balancer
from lab.soak.blows import Blows
from lab.soak.others import Others
from lab.soak.proxy import Proxy
from lab.soak.record import STATE_CONFIG_MAP, Record
from lab.soak.replicas import DESCHEDULER, SENTINEL, Replica, start_replicas
from lab.soak.tally import Tally, say
from lab.soak.turnover import Turnover
from lab.soak.witness import Witness
from trimtab.cluster.state import Cluster
from trimtab.live.fetch import fetch_cluster
from trimtab.live.state_report import digests
from trimtab.objects.decoder import Decoder
from trimtab.objects.kinds import planning_kinds

_ROUND_SECONDS = 150
_CALM_SECONDS = 120  # Twice the time that a stalled watch takes to be noticed.
_STEP_SECONDS = 0.4


class Soak:
    def __init__(self, plane: ControlPlane, seed: int, *, surge: bool = False, steer: bool = False) -> None:
        self.work = all_work(steer=steer)
        self.tally = Tally()
        self.waits = judges.Waits(self.tally)
        self.gated = judges.Waits(self.tally, services.GATED, "was gated")
        self.released = judges.Waits(self.tally, services.RELEASED, "was released")
        self.calms: list[float] = []
        """The seconds that each took to come right."""
        self.replicas: list[Replica] = []
        self._plane = plane
        self._record = Record(self.tally)
        self.services = self._record.services
        self._witness = Witness(plane.etcd_port, self._record)
        self._proxy = Proxy(plane, self.tally, seed)
        self._turnover = Turnover(plane.api, self._witness, self._record, seed)
        self._breakages = breakages.Breakages(plane, self._witness, self._record, self.tally, seed)
        self._balancer = Balancer(plane, self.tally, seed) if steer else None
        self.others = Others(plane, self._witness, self._record, self.tally, seed)
        self._ways, self._storm_ends = ["--surge"] * surge, 0.0
        self._blows = Blows(plane, self._witness, self._record, self.tally, seed)
        self._never_right: set[tuple[str, str]] | None = None  # in this calm, each a rule and a pod or an app
        self._ended = Event()

    def run(self, seconds: float) -> None:
        try:
            self._run_rounds(seconds, self._start())
            self._conclude()
        finally:
            self._plane.stop_clients()
            self._proxy.stop()

    def _run_rounds(self, seconds: float, kubelets: Kubelets) -> None:
        ends = time.monotonic() + seconds
        with ThreadPoolExecutor() as pool:
            jobs = [
                pool.submit(self._repeat, self._turn_over, _STEP_SECONDS),
                pool.submit(self._repeat, lambda: self._breakages.step(kubelets, self._storm_ends), 1),
                pool.submit(self._repeat, lambda: self.others.step(self._storm_ends, self._ways), 0.5),
                pool.submit(self._repeat, self._look, 2),
            ]
            try:
                while (left := ends - time.monotonic()) > 0 and not any(job.done() for job in jobs):
                    self._storm(min(left, _ROUND_SECONDS))
                    self._calm()
            finally:
                self._ended.set()
        for job in jobs:
            job.result()

    def _start(self) -> Kubelets:
        self._plane.load(self._turnover.first_objects())
        self._plane.start_controllers(("deployment", "replicaset", "statefulset", "disruption", "endpointslice"))
        kubelets = self._plane.start_kubelets(ready_after=1, gone_after=1)
        ways = list(self._ways)
        if self._balancer:
            ways += register_steering(self._plane, self._balancer.listener.getsockname()[1])
        self.replicas = self._blows.replicas = start_replicas(self._plane, self._proxy, self._blows.token, ways)
        if self._balancer:
            self._balancer.replicas = {each.name: each.port for each in self.replicas if each.program == DESCHEDULER}
            self._proxy.serve(self._balancer)
        for replica in self.replicas:
            replica.process.wait_until(partial(getattr, replica, "started"), f"{replica.name} to start", 300)
        self._calm()
        return kubelets

    def _repeat(self, work: Callable[[], None], pause: float) -> None:
        while not self._ended.wait(pause):
            work()

    def _turn_over(self) -> None:
        if self._proxy.faulty:
            self._turnover.step()

    def _look(self) -> None:
        self.waits.look(self._schedulable(), time.monotonic())
        with self._witness.lock:
            pods = self._record.staying()
        for waits, is_so in (self.gated, services.is_gated), (self.released, services.is_released):
            waits.look([pod["metadata"]["uid"] for pod in pods if is_so(pod)], time.monotonic())
        if self._balancer and (leader := self._blows.leader(DESCHEDULER)):
            self._balancer.leader = leader.name
        for replica in self.replicas:
            replica.measure()

    def _schedulable(self) -> list[str]:
        with self._witness.lock:
            return list(self._record.schedulable())

    def _storm(self, seconds: float) -> None:
        self._storm_ends, self._proxy.faulty = time.monotonic() + seconds, True
        self._blows.strike_until(self._storm_ends)
        self._proxy.faulty = False

    def _calm(self) -> None:
        started = time.monotonic()
        self._never_right = None
        while (faults := self._unsettled()) and time.monotonic() < started + _CALM_SECONDS:
            self._blows.pass_time(2)
        for rule, detail in faults:
            self.tally.violate(rule, f"after {_CALM_SECONDS} s of calm, {detail}")
        self.calms.append(time.monotonic() - started)
        self.tally.count("calms")
        self._judge_writes()
        say(f"calm after {self.calms[-1]:.0f} s; {self.tally.counts['bindings']} bindings so far")
        with suppress(ApiFailure):  # Or each miss would keep a workload out of the rest of the run.
            self._plane.api.delete("ConfigMap", STATE_CONFIG_MAP)

    def _unsettled(self) -> list[tuple[str, str]]:
        self._witness.catch_up()
        if waiting := self._schedulable():
            return [(judges.PENDING, f"there is room for the pods with UIDs {', '.join(waiting)}")]
        if self.others.drains:
            return [(judges.ALIVE, "a drain has not ended")]
        if faults := self._unsettled_services():
            return faults
        if self._record.braked:
            return [(judges.BRAKE, "trimtab resume has not released the brake")]
        mirrors = [replica for replica in self.replicas if replica.program != SENTINEL]
        if starting := [replica.name for replica in mirrors if not (replica.process.running and replica.started)]:
            return [(judges.ALIVE, f"{name} has not started") for name in starting]
        held = {replica: replica.state() for replica in mirrors}
        decoder = Decoder(planning_kinds())
        listed, _ = fetch_cluster(self._plane.kubeconfig, None, decoder)
        wrong = {each.name: judges.differences(held[each], _expected(each.program, listed)) for each in mirrors}
        if not any(wrong.values()):
            self.tally.count("states found equal to a fresh list", len(mirrors))
        return [(judges.STATE, f"{name} differs in {', '.join(parts)}") for name, parts in wrong.items() if parts]

    def _unsettled_services(self) -> list[tuple[str, str]]:
        """Moves go on in a calm, so it is enough that each was right at some look."""
        with self._witness.lock:
            found = services.unsettled(self._record.staying(), self._record.wanted())
            wrong = {(rule, name): state for rule, name, state in found}
        self._never_right = set(wrong) if self._never_right is None else self._never_right & set(wrong)
        return [(rule, f"{name} {wrong[rule, name]}") for rule, name in sorted(self._never_right)]

    def _judge_writes(self) -> tuple[int, list[int]]:
        """Gives the number of writes, and of evictions in each cycle."""
        writes = list(self._proxy.writes)
        self._witness.catch_up()
        with self._witness.lock:
            judges.judge_leases(writes, self._record.terms, self.tally)
            judges.judge_brake(writes, self._record.evicted, self.tally)
            return len(writes), judges.judge_limits(writes, self._record.evicted, self.tally)

    def _conclude(self) -> None:
        tally, metrics = self.tally, self._plane.scrape(self.replicas[-1].port) or ""
        writes, cycles = self._judge_writes()
        seeing = _total(metrics, 'audits_total{status="(?:NOMINAL|ALERT)"}')
        counted = _total(metrics, 'evictions_total{result="success"}')
        tally.count("writes checked against the Lease", writes)
        tally.count("evictions", sum(cycles))
        tally.count("cycles that evicted", len(cycles))
        tally.count("cycles that reached the total limit", cycles.count(judges.LIMITS["Total"]))
        tally.count("audits that could see", seeing)
        tally.count("evictions that the sentinel counted", counted)
        judges.judge_sentinel(seeing, counted, sum(cycles), tally)
        for replica in self.replicas:
            judges.judge_log(replica.name, replica.process.log(), tally)
            if replica.lasting:
                judges.judge_memory(replica.name, replica.memory, tally)
        judges.judge_activity((*ALL_FAULTS, *self.work), tally)


def _expected(program: str, listed: Cluster) -> dict[str, str]:
    if program == DESCHEDULER:
        return digests(listed)
    finished = {pod.key for pod in listed.pods.values() if pod.finished}  # The scheduler does not watch these.
    unread = {"Job", "PriorityClass", *(kind.name for kind in planning_kinds())}
    return digests(Cluster(each for each in listed.objects() if each.kind not in unread and each.key not in finished))


def _total(metrics: str, series: str) -> int:
    return int(sum(map(float, re.findall(rf"^trimtab_sentinel_{series} (\S+)$", metrics, re.MULTILINE))))
