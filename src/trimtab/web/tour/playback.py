"""The real cycle, with no Kubernetes. This plays its controllers, scheduler and kubelets."""

from collections.abc import Collection
from datetime import datetime

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.flight import Flight, Result, Stage
from trimtab.descheduling.cycle.machine import Cycle, Step
from trimtab.descheduling.cycle.observer import Observer
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.methods.surge import released
from trimtab.descheduling.plan import Halt
from trimtab.descheduling.planner.candidate import Command
from trimtab.web.tour.history import START_UP, TICK, History, app_of


class Playback(Observer):
    """It changes the cluster. No new pod of a `broken` app ever starts."""

    def __init__(self, request: Request, cluster: Cluster, now: datetime, broken: Collection[str]) -> None:
        self.cluster, self._cycle = cluster, Cycle(request, cluster, now, observer=self)
        self._moves, self._pipeline = self._cycle.moves, self._cycle.moves.pipeline
        self.brake, self.flights = self._moves.state.brake, self._pipeline.ended
        self.history = History(cluster, now)
        self._engine, self._broken, self._now = request.engine, broken, now

    def run(self) -> "Playback":
        cycle, step = self._cycle, Step.PLAN
        while step is Step.PLAN and not self._moves.is_halted():
            cycle.take(cycle.next_round(self._now)(self.cluster, None))
            while not self._moves.is_halted():
                if command := self._pipeline.next(self._now):
                    self._start(command)
                elif self._pipeline.needs_plan:
                    break
                else:
                    self._tick()
            step = cycle.after_round()
        while self._pipeline.flights:
            self._tick()
        return self

    def braked(self, halt: Halt) -> None:
        self._tell("", "The brake is set: no more moves begin", "bad")

    def ended(self, flight: Flight) -> None:
        app, new = app_of(flight.pod), flight.replacement
        if not flight.retired:  # Given back, the old pod makes the new one a surplus, which its ReplicaSet deletes.
            self.cluster.put(flight.pod)
            if new:
                self.cluster.remove("Pod", new.key)
        if flight.result is Result.SUCCEEDED:
            self._tell(app, "The new pod is Ready, and the old one has gone", "good")
        else:
            what = "The new pod is not Ready in time" if flight.result is Result.FAILED else "The move is called off"
            self._tell(app, what if flight.retired else f"{what}, so the move is undone", "warn")

    def _start(self, command: Command) -> None:
        attempt = self._moves.begin(command, self._now)
        if not (flight := self._moves.launch(command, attempt, self._now)):
            self._moves.forget(attempt)
            return
        if flight.surges:
            self.cluster.put(released(flight.pod, self.cluster))
        else:
            self._evict(flight)
        new = renew(flight.pod, self.cluster, self._now)
        node = self._engine.decide(new, self.cluster).node
        self.cluster.put(new.changed(node_name=node or ""))
        self._pipeline.advance(self._now)
        old = "the old one serves" if flight.surges else "the old one is evicted"
        self._tell(app_of(flight.pod), f"A new pod goes to {node}, and {old}")

    def _tick(self) -> None:
        self._now += TICK
        for flight in self._pipeline.flights:
            self._play_kubelet(flight)
        self._pipeline.advance(self._now)
        for flight in self._pipeline.flights:
            if self._moves.may_retire(flight, self._now):
                self._evict(flight)
        self._moves.take_stock(self._now, self._now)

    def _evict(self, flight: Flight) -> None:
        self.cluster.remove("Pod", flight.pod.key)
        self._moves.evicted.append(flight.move)

    def _play_kubelet(self, flight: Flight) -> None:
        new = flight.replacement
        if flight.stage is not Stage.STARTING or not (new and new.created) or app_of(new) in self._broken:
            return
        if self._now >= new.created + START_UP:
            self.cluster.put(new.changed(phase="Running", ready=True, started=self._now))

    def _tell(self, app: str, text: str, tone: str = "") -> None:
        self.history.tell(self._now, app, text, tone)
