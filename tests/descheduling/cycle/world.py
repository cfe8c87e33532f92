"""A pipeline over a cluster in which the test plays the controllers, the scheduler and the kubelets."""

from datetime import timedelta

from tests.descheduling.plans import NOW, TAINTS, commands, retiring
from trimtab.descheduling.cycle.pipeline import Pipeline
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.methods.surge import released
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, pod, workload

TIMEOUT = timedelta(minutes=5)


def put(state, *manifests):
    for each in cluster(*manifests).objects():
        state.put(each)


def refusals(planned, state, engine=None):
    """Why each move is refused, if none can start."""
    world = World(state, planned, engine)
    return [] if world.pipeline.next(NOW) else [skip.code for skip in world.pipeline.refused.values()]


def services(count, on=("old", "new"), *more, **fields):
    """Workloads with a pod to move from `old` to `new`, which has started a pod before."""
    apps = [workload(f"app{n:02}", list(on), **fields) for n in range(count)]
    return cluster(retiring("old"), node("new"), pod("resident", on="new"), apps, more)


class World:
    def __init__(self, state, planned=None, engine=None, slots=None, now=NOW):
        self.state, self.now = state, now
        self.pipeline = Pipeline(state, engine or Engine(), TIMEOUT)
        self.pipeline.pace.slots = slots or self.pipeline.pace.slots
        self.pipeline.load(commands(state, TAINTS) if planned is None else planned)

    def start(self):
        """Starts all that may start, and gives their flights."""
        started = []
        while command := self.pipeline.next(self.now):
            started.append(flight := self.pipeline.launch(command, self.now))
            if flight.surges:
                self.state.put(released(flight.pod, self.state))
            else:
                self.state.put(flight.pod.changed(deleted=self.now + timedelta(seconds=30)))
        return started

    def create(self, flight, **fields):
        self.state.put(renew(flight.pod, self.state, self.now).changed(**fields))
        self.wait(0)

    def bind(self, flight, to=None):
        self.create(flight, node_name=to or flight.move.to)

    def ready(self, *flights):
        for flight in flights:
            self.create(flight, node_name=flight.move.to, phase="Running", ready=True, started=self.now)
        self.wait(0)

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)
        self.pipeline.advance(self.now)
        for flight in self.pipeline.flights:
            if flight.is_overdue(self.now):
                flight.expire()
        self.pipeline.collect()
