"""One cycle of the real pipeline and brake, with no Kubernetes. This plays its controllers, scheduler and kubelets."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime, timedelta

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.backoff import Backoff
from trimtab.descheduling.cycle.brake import Attempt, Brake
from trimtab.descheduling.cycle.flight import Flight, Result, Stage
from trimtab.descheduling.cycle.pipeline import Pipeline
from trimtab.descheduling.cycle.rounds import plan_round
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.landing.surge import released
from trimtab.descheduling.options import Cycle, PlanOptions
from trimtab.descheduling.policy.reading import Policy
from trimtab.descheduling.workloads import RELEASED
from trimtab.objects.meta import FrozenMap
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine
from trimtab.web.scene import Happening

_TICK, _START_UP, _TIMEOUT = timedelta(seconds=5), timedelta(seconds=20), timedelta(minutes=5)


def app_of(pod: Pod) -> str:
    return pod.labels["app"]


class Playback:
    """It changes the cluster. No new pod of a `broken` app ever starts."""

    def __init__(self, cluster: Cluster, engine: Engine, now: datetime, broken: Collection[str]) -> None:
        self.cluster, self.brake = cluster, Brake()
        self.history: list[Happening] = []
        self.interrupted: set[str] = set()
        """The apps that had no Ready pod at some moment."""
        self._engine, self._broken, self._began, self._now = engine, broken, now, now
        self._pipeline, self._backoff = Pipeline(cluster, engine, _TIMEOUT), Backoff()
        self._attempts: dict[Flight, Attempt] = {}
        self._apps = {app_of(pod) for pod in cluster.pods.values()}

    @property
    def down(self) -> set[str]:
        return self._apps - {app_of(pod) for pod in self.cluster.pods.values() if pod.ready}

    @property
    def ended(self) -> list[Flight]:
        return self._pipeline.ended

    def run(self, policy: Policy, options: PlanOptions) -> "Playback":
        while not self.brake.halt():
            self._start()
            if self._pipeline.needs_plan:
                self._plan(policy, options)
                self._start()
            if not self._pipeline.flights:
                return self
            self._tick()
        self._tell("", "The brake is set: no more moves begin", "bad")
        while self._pipeline.flights:
            self._tick()
        return self

    def _plan(self, policy: Policy, options: PlanOptions) -> None:
        pipeline = self._pipeline
        pipeline.before_plan()
        busy = {flight.move.workload: "it is being moved" for flight in pipeline.flights}
        so_far = Cycle(replacements=pipeline.replacements, leave_alone=busy | self._backoff.active(self._now))
        options = replace(options, closed_nodes=self.brake.closed_nodes())
        pipeline.load(plan_round(self.cluster, policy, self._engine, self._now, options, so_far).commands)

    def _start(self) -> None:
        while command := self._pipeline.next(self._now):
            attempt = Attempt.of(command, self.cluster, self._now, _TIMEOUT)
            self.brake.begin(attempt)
            self._attempts[flight := self._pipeline.launch(command, self._now)] = attempt
            if flight.surges:
                self.cluster.put(released(flight.pod, self.cluster).changed(annotations=FrozenMap({RELEASED: "{}"})))
            else:
                self.cluster.remove("Pod", flight.pod.key)
            new = renew(flight.pod, self.cluster, self._now)
            node = self._engine.decide(new, self.cluster).node
            self.cluster.put(new.changed(node_name=node or ""))
            self._pipeline.advance(self._now)
            old = "the old one serves" if flight.surges else "the old one is evicted"
            self._tell(app_of(flight.pod), f"A new pod goes to {node}, and {old}")

    def _tick(self) -> None:
        self._now += _TICK
        for flight in self._pipeline.flights:
            self._play_kubelet(flight)
        self._pipeline.advance(self._now)
        for flight in self._pipeline.flights:
            if flight.is_overdue(self._now):
                flight.expire()
            elif self.brake.halt() and not flight.retired:
                flight.end(Result.MOOT)
            elif flight.stage is Stage.RETIRING:
                self.cluster.remove("Pod", flight.pod.key)
        for flight in self._pipeline.collect():
            self._conclude(flight, self._attempts.pop(flight))

    def _play_kubelet(self, flight: Flight) -> None:
        new = flight.replacement
        if flight.stage is not Stage.STARTING or not (new and new.created) or app_of(new) in self._broken:
            return
        if self._now >= new.created + _START_UP:
            self.cluster.put(new.changed(phase="Running", ready=True, started=self._now))

    def _conclude(self, flight: Flight, attempt: Attempt) -> None:
        app, new = app_of(flight.pod), flight.replacement
        if not flight.retired:  # Given back, the old pod makes the new one a surplus, which its ReplicaSet deletes.
            self.cluster.put(flight.pod)
            if new:
                self.cluster.remove("Pod", new.key)
        undone = "" if flight.retired else ", so the move is undone"
        if flight.result is Result.SUCCEEDED:
            self.brake.succeed(attempt, self.brake.dark(self.cluster))
            self._tell(app, "The new pod is Ready, and the old one has gone", "good")
        elif flight.result is Result.FAILED:
            self.brake.fail(attempt, new, flight.why, self._backoff.add(attempt.workload, flight.why, self._now))
            self._pipeline.discard()
            self._tell(app, f"The new pod is not Ready in time{undone}", "warn")
        else:
            self.brake.forget(attempt)
            self._tell(app, f"The move is called off{undone}", "warn")

    def _tell(self, app: str, text: str, tone: str = "") -> None:
        self.interrupted |= self.down
        ready = sum(pod.ready for pod in self.cluster.pods.values() if app_of(pod) == app) if app else None
        minutes, seconds = divmod((self._now - self._began).seconds, 60)
        self.history.append(Happening(f"{minutes}:{seconds:02}", app, text, ready, tone))
