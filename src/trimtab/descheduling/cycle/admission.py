"""The last look before a move starts, in a cluster that other moves have left in between states."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.flight import Flight
from trimtab.descheduling.cycle.rehearsal import hold_in_any_order
from trimtab.descheduling.cycle.review import group_refusal, review
from trimtab.descheduling.harm.replacement import no_room_for_extra
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Method, Refusal
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.planner.validator import Validator
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine


class Admission:
    def __init__(self, validator: Validator, racing: Sequence[Command], exiting: Sequence[str]) -> None:
        self._validator, self._racing, self._exiting = validator, racing, exiting
        self._groups: dict[int, Refusal | None] = {}

    def review(self, command: Command, queued: Sequence[Command]) -> Command | Refusal:
        """The move as it now stands, if it would hold by itself. `queued` has the rest of its group."""
        if (group := command.move.group) is not None:
            if group not in self._groups:
                self._groups[group] = group_refusal((e for e in queued if e.move.group == group), self._validator)
            if refusal := self._groups[group]:
                return refusal
        with self._validator.cluster.trial():
            return review(command, self._validator)

    def can_join(self, command: Command) -> bool:
        """A move from a node that has since been deleted cannot be rehearsed, so its landing is awaited."""
        if any(each.move.source not in self._validator.cluster.nodes for each in self._racing):
            return False
        if command.move.method is Method.SURGE and self._would_overdraw(command.pod):
            return False
        return not self._racing or hold_in_any_order([*self._racing, command], self._exiting, self._validator)

    def _would_overdraw(self, pod: Pod) -> bool:
        """Whether a quota would refuse its extra pod, once the surges that have begun have theirs."""
        cluster = self._validator.cluster
        if not cluster.admission.quotas_in(pod.namespace):
            return False
        with cluster.trial():
            for each in self._racing:
                if each.move.method is Method.SURGE and each.pod.namespace == pod.namespace:
                    cluster.put(renew(each.pod, cluster, self._validator.now))
            return no_room_for_extra(pod, cluster) is not None


@contextmanager
def admission(
    flights: Sequence[Flight],
    ended: Sequence[Flight],
    cluster: Cluster,
    engine: Engine,
    now: datetime,
    options: PlanOptions,
) -> Iterator[Admission]:
    """Inside the block, the moves whose replacements have no node yet are taken back, to be rehearsed."""
    racing = [flight for flight in flights if flight.is_racing]
    with cluster.trial():
        for flight in racing:
            if flight.replacement:
                cluster.remove("Pod", flight.replacement.key)
            cluster.put(flight.pod)
        placed = [flight for flight in flights if not flight.is_racing]
        for pod in as_leaving(placed, cluster, now):
            cluster.put(pod)
        olds = (flight.old_pod(cluster) for flight in (*placed, *ended))
        exiting = [pod.key for pod in olds if pod and pod.terminating]
        validator = Validator(cluster, engine, now, options, {flight.move.uid for flight in racing})
        validator.place_pending()
        yield Admission(validator, [flight.command for flight in racing], exiting)


def as_leaving(flights: Sequence[Flight], cluster: Cluster, now: datetime) -> list[Pod]:
    """The old pods that do not show yet that they are on their way out, as they will look when they do."""
    olds = (flight.old_pod(cluster) for flight in flights)
    return [pod.changed(deleted=now) for pod in olds if pod and not pod.terminating]


def starting_sibling(pod: Pod, ours: Collection[str], cluster: Cluster, now: datetime, within: timedelta) -> Pod | None:
    """A young pod of the same owner that is not Ready yet, so that nobody knows whether a replacement would be."""
    siblings = cluster.pods_of(pod.controller.uid) if pod.controller and pod.ready else ()
    young = (each for each in siblings if each.created and each.created > now - within and each.uid not in ours)
    return next(filter(_is_starting, young), None)


def _is_starting(pod: Pod) -> bool:
    """A pod that the scheduler has turned down is not starting; the planner allows for those."""
    turned_down = pod.waiting and pod.condition("PodScheduled") is not None
    return not (pod.ready or pod.finished or pod.terminating or turned_down)
