"""A move as it is stored: from before it begins, when it is also a claim on its workload, until an hour after."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.recovery import Strength, is_proven, must_recover, restarts, time_to_prove
from trimtab.descheduling.harm.availability import services_of
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.workloads import workload_of
from trimtab.objects.meta import Time
from trimtab.objects.pod import Pod

CLAIM = timedelta(seconds=20)
"""A claim that is not renewed lapses after this, so a dead process holds nothing for long."""
REMEMBERED = timedelta(hours=1)


class Attempt(msgspec.Struct, frozen=True):
    """A move, stored before it begins. If the process dies, the next one judges it in its place."""

    pod: str
    uid: str
    workload: str
    strength: Strength
    since: Time
    until: Time
    steered: bool = False
    by: str = ""
    """The process that makes it."""
    claimed_until: Time | None = None
    services: tuple[str, ...] = ()
    outage: bool = False
    denied: bool = False
    """A webhook has denied the eviction, and may yet have the pod restarted."""

    @classmethod
    def on(cls, pod: Pod, cluster: Cluster, now: datetime, timeout: timedelta, by: str = "") -> "Attempt":
        where = pod.key, pod.uid, workload_of(pod, cluster), Strength.of(pod, cluster)
        services = tuple(each.key for each in services_of(pod, cluster))
        return cls(*where, now.replace(microsecond=0), now + timeout, False, by, now + CLAIM, services)

    @classmethod
    def of(cls, command: Command, cluster: Cluster, now: datetime, timeout: timedelta, by: str = "") -> "Attempt":
        attempt, move = cls.on(command.pod, cluster, now, timeout, by), command.move
        strength = attempt.strength if must_recover(command, cluster) else replace(attempt.strength, ready=0)
        return replace(attempt, strength=strength, steered=move.steered, outage=move.outage)

    def is_claimed(self, now: datetime) -> bool:
        return self.claimed_until is not None and now < self.claimed_until

    def clashes_with(self, other: "Attempt") -> bool:
        """Each process judges harm by what it sees, so two must not move pods that stand in for each other."""
        shares_service = not set(self.services).isdisjoint(other.services)
        return self.workload == other.workload or shares_service or (self.outage and other.outage)

    def is_overdue(self, cluster: Cluster, now: datetime) -> bool:
        """A replacement may have to wait for the old pod's grace period."""
        exit_ = old.deleted if (old := self.old_pod(cluster)) else None
        return now > (exit_ + (self.until - self.since) if exit_ else self.until)

    def is_awaited(self, cluster: Cluster, now: datetime, min_ready: timedelta = timedelta()) -> bool:
        """Not beyond its own time, even if a long grace period keeps it from being overdue."""
        if self.is_unheeded(cluster) or not self.strength.is_regained(cluster):
            return now <= self.until and not self.is_overdue(cluster, now)
        new = self.unproven(cluster, now, min_ready)
        return new is not None and now <= self.until + time_to_prove(new, cluster, min_ready)

    def unproven(self, cluster: Cluster, now: datetime, min_ready: timedelta) -> Pod | None:
        """A replacement that is Ready, and has not been for long enough."""
        ready = (pod for pod in self.new_pods(cluster) if pod.ready and self.strength.ready)
        return next((pod for pod in ready if not is_proven(pod, cluster, now, min_ready)), None)

    def is_unheeded(self, cluster: Cluster) -> bool:
        """Its eviction was denied, and nothing has come of that so far."""
        return self.denied and (old := self.old_pod(cluster)) is not None and not old.terminating

    def old_pod(self, cluster: Cluster) -> Pod | None:
        return old if (old := cluster.pods.get(self.pod)) and old.uid == self.uid else None

    def new_pods(self, cluster: Cluster) -> Iterator[Pod]:
        pods = (pod for pod in cluster.pods_of(self.strength.uid) if pod.created and pod.created >= self.since)
        return (pod for pod in pods if pod.uid != self.uid and not (pod.terminating or pod.finished))

    def replacement(self, cluster: Cluster) -> Pod | None:
        """The one that has not come up."""
        return next((pod for pod in self.new_pods(cluster) if not pod.ready), None)


class Moved(msgspec.Struct, frozen=True, omit_defaults=True):
    """A move that has ended, and is still watched."""

    pod: str
    uid: str
    workload: str
    strength: Strength
    since: Time
    replacement: str = ""
    replacement_uid: str = ""
    restarts: int = 0
    failed: bool = False

    @classmethod
    def of(cls, attempt: Attempt, new: Pod | None) -> "Moved":
        where = attempt.pod, attempt.uid, attempt.workload, attempt.strength, attempt.since
        return cls(*where, new.key, new.uid, restarts(new)) if new else cls(*where)

    def new_pod(self, cluster: Cluster) -> Pod | None:
        new = cluster.pods.get(self.replacement)
        return new if new and new.uid == self.replacement_uid and not (new.terminating or new.finished) else None

    def crashed(self, cluster: Cluster) -> Pod | None:
        """Its replacement, if that has stopped serving or has been restarted. A lost node is not the move's doing."""
        new = self.new_pod(cluster)
        if new is None or not ((node := cluster.nodes.get(new.node_name)) and node.ready):
            return None
        return new if not new.ready or restarts(new) > self.restarts else None

    def is_down(self, cluster: Cluster) -> bool:
        """Of an owner whose kind is not read, only the pods show that it still exists."""
        return self.strength.is_dark(cluster) and (self.strength.known or bool(cluster.pods_of(self.strength.uid)))
