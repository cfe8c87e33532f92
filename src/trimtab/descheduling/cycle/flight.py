"""One move under way, as a state machine. It only looks at a cluster and a time; live/ acts on its stage."""

from datetime import datetime, timedelta
from enum import Enum, auto

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.recovery import (
    Strength,
    is_stranded,
    must_recover,
    no_longer_wanted,
    restarts,
    time_to_prove,
)
from trimtab.descheduling.cycle.review import judge
from trimtab.descheduling.plan import Method
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.workloads import RELEASED, Return, return_of
from trimtab.objects.pod import Pod

STALL = timedelta(seconds=10)
"""A healthy control plane creates and binds a pod well within this."""
_REFILL = timedelta(seconds=5)


class Stage(Enum):
    DENIED = auto()
    """A webhook has denied the eviction. It may have the pod restarted all the same, as Strimzi's does."""
    CREATING = auto()
    BINDING = auto()
    STARTING = auto()
    PROVING = auto()
    """The replacement is Ready, and must stay so for a while. Other moves go on meanwhile."""
    RETIRING = auto()
    """A surge's replacement can be counted on, so the old pod is to be evicted."""
    SETTLING = auto()
    """A budget refills a moment after the replacement is Ready. The workload's next move waits for that."""
    OVER = auto()


class Result(Enum):
    SUCCEEDED = auto()
    FAILED = auto()
    MOOT = auto()
    """It says nothing about the cluster's health: no Ready pod was at stake, or nobody wants the replacement."""


class Flight:
    """Make it just before the pod is evicted or released: the replacement can be seen before the answer comes."""

    def __init__(self, command: Command, cluster: Cluster, now: datetime, timeout: timedelta) -> None:
        self.command, self.move, self.pod = command, command.move, command.pod
        self.was_gated = False
        """The steering webhook has held its replacement."""
        self.stage, self.result, self.why = Stage.CREATING, Result.MOOT, ""
        self.replacement: Pod | None = None
        self.miss: str | None = None
        """Why its landing fails the goal."""
        self.retired = not self.surges
        """Whether the old pod has been asked to leave."""
        self.unwanted = False
        self.must_recover = must_recover(command, cluster)
        self.was_ready = False
        """A replacement has been seen Ready."""
        self.was_denied = False
        self.may_retire_early = False
        """Proven siblings cover for the old pod, so it need not wait until the replacement is proven too."""
        self._timeout, self._since = timeout, now
        self._owner = cluster.workload_of(self.pod)
        self._siblings = {pod.uid for pod in cluster.pods_of(self.move.owner_uid or "")}
        self._strength = Strength.of(self.pod, cluster)
        self._in_place = return_of(self.pod, cluster) is Return.IN_PLACE
        self._after_exit = return_of(self.pod, cluster) is not Return.AT_ONCE
        self._had_allowance = {each.key for each in cluster.budgets_for(self.pod) if each.disruptions_allowed > 0}
        min_ready = command.candidate.terms.options.min_ready
        self.proof = time_to_prove(self.pod, cluster, min_ready) if self.must_recover else timedelta()
        self._until_available = timedelta(seconds=self._owner.min_ready_seconds if self._owner else 0)
        self._settled_by: datetime | None = None
        self.is_available = False
        self._ready_since: datetime | None = None
        self._seen_released = self._has_crashed = False

    @property
    def surges(self) -> bool:
        return self.move.method is Method.SURGE

    @property
    def steered(self) -> bool:
        return self.move.steered

    @property
    def landing(self) -> str:
        return self.replacement.node_name if self.replacement else ""

    @property
    def is_racing(self) -> bool:
        """Whether its replacement has yet to be scheduled, and so competes with that of any move that starts now."""
        return self.move.replaced and self.stage in (Stage.CREATING, Stage.BINDING)

    @property
    def deadline(self) -> datetime:
        return self._since + self._timeout + self.proof

    @property
    def is_done(self) -> bool:
        """Its old pod has gone and its replacement serves. At most, that has yet to be proven."""
        return self.stage is Stage.OVER or (self.stage is Stage.PROVING and self.retired)

    @property
    def is_outage(self) -> bool:
        return self.move.outage and not self.is_available

    def is_stalling(self, now: datetime) -> bool:
        is_unbound = self.stage in (Stage.CREATING, Stage.BINDING)
        return is_unbound and self.must_recover and not is_stranded(self.move) and now > self._since + STALL

    def is_overdue(self, now: datetime) -> bool:
        """Only a replacement that is Ready gets the time to prove itself on top."""
        if self.is_done or self.stage is Stage.SETTLING:
            return False
        return now > (self.deadline if self._ready_since else self._since + self._timeout)

    def old_pod(self, cluster: Cluster) -> Pod | None:
        pod = cluster.pods.get(self.move.pod)
        return pod if pod and pod.uid == self.move.uid and not (pod.terminating and pod.finished) else None

    def advance(self, cluster: Cluster, now: datetime) -> None:
        if self.stage is Stage.DENIED and not ((old := self.old_pod(cluster)) and not old.terminating):
            self.stage, self.retired, self._since = Stage.CREATING, True, now
        if self.stage in (Stage.OVER, Stage.DENIED):
            return
        if not (self.move.replaced or self.must_recover):
            if not (self._in_place and self.old_pod(cluster)):  # an owner loses such pods one at a time
                self.end(Result.MOOT)
        else:
            self._follow_replacement(cluster, now)
            self._follow_old_pod(cluster, now)
            self._take_stock(cluster, now)

    def deny(self) -> None:
        self.stage, self.retired, self.was_denied = Stage.DENIED, False, True

    def expire(self) -> None:
        """For a flight that is overdue, also in a view of the cluster that is known to be fresh."""
        if self.stage in (Stage.DENIED, Stage.PROVING, Stage.RETIRING):
            self.end(Result.MOOT, f"the eviction of {self.move.pod} was not allowed in time")
            return
        new, verb = self.replacement, "releasing" if self.surges else "evicting"
        state = f"its replacement {new.key} was not {'Ready' if new.node_name else 'bound'}" if new else None
        why = f"{self._timeout.total_seconds():g}s after {verb} {self.move.pod}, {state or 'nothing had replaced it'}"
        if new and not new.node_name and self.move.to:
            self.miss = f"{new.key} is still Pending, and was expected on {self.move.to}"
        self.end(Result.FAILED if self.must_recover else Result.MOOT, why)

    def end(self, result: Result, why: str = "") -> None:
        self.stage, self.result, self.why = Stage.OVER, result, why

    def _follow_replacement(self, cluster: Cluster, now: datetime) -> None:
        """It is the owner's next new pod. If that is lost, its controller makes another."""
        before = self.replacement
        new = [pod for pod in cluster.pods_of(self.move.owner_uid or "") if self._could_replace(pod)]
        self.replacement = min(new, key=lambda pod: (not before or pod.uid != before.uid, not pod.gates), default=None)
        if self.replacement and self.landing and not (before and before.node_name == self.landing):
            self.miss = judge(self.command, self.replacement, cluster)
        is_up = self.replacement is not None and (self.replacement.ready or self.replacement.phase == "Succeeded")
        is_same = before is not None and self.replacement is not None and before.uid == self.replacement.uid
        if self._ready_since and before and self.replacement and is_same and not self.pod.runs_once:
            is_up &= restarts(self.replacement) <= restarts(before)  # it may be Ready again between two looks
        self._has_crashed = bool(self._ready_since and is_same and not is_up and not self.pod.runs_once)
        if self._ready_since and not (is_same and is_up):  # if another program took it, the next gets its own time
            self._ready_since, self._since = None, now
        self._ready_since = (self._ready_since or now) if is_up else None
        self.was_ready |= is_up
        self.is_available = bool(self._ready_since and now >= self._ready_since + self._until_available)

    def _could_replace(self, pod: Pod) -> bool:
        if pod.uid in self._siblings or pod.terminating or pod.phase == "Failed" or not (owner := pod.controller):
            return False
        if self._in_place and pod.node_name != self.move.source:
            return False
        return owner.kind != "StatefulSet" or pod.key == self.move.pod

    def ignore(self, pod: Pod) -> None:
        """A new pod of the same owner that belongs to another flight."""
        if not (self.replacement and self.replacement.uid == pod.uid):
            self._siblings.add(pod.uid)

    def _follow_old_pod(self, cluster: Cluster, now: datetime) -> None:
        old, new = self.old_pod(cluster), self.replacement
        self.retired |= old is None or old.terminating
        self._seen_released |= old is not None and RELEASED in old.annotations
        turned_down = new is not None and new.waiting and new.condition("PodScheduled") is not None
        if old and old.deleted and now < old.deleted and (turned_down or (self._after_exit and not new)):
            self._since = now  # the replacement cannot come before the old pod's grace period is over

    def _take_stock(self, cluster: Cluster, now: datetime) -> None:
        old, new = self.old_pod(cluster), self.replacement
        if not self.retired and self._seen_released and old and RELEASED not in old.annotations:
            self.end(Result.MOOT, f"{self.move.pod} was given back to its ReplicaSet")
        elif not self.retired and self.miss:
            self.end(Result.MOOT, self.miss)
        elif self._ready_since:
            self._while_ready(cluster, now, is_proven=now >= self._ready_since + self.proof)
        elif why := no_longer_wanted(self.pod, new, self._owner, cluster):
            self.unwanted = True
            if not (self.move.outage and self._strength.is_dark(cluster)):  # else it is still the one outage
                self.end(Result.MOOT, why)
        elif new and self._has_crashed and self.must_recover:
            self.end(Result.FAILED, f"{new.key}, which replaced {self.move.pod}, did not stay Ready")
        elif new and not self.must_recover and (new.node_name or self.move.to is None):
            self.end(Result.MOOT, f"the replacement of {self.move.pod} is not Ready")
        else:
            self.stage = Stage.STARTING if self.landing else Stage.BINDING if new else Stage.CREATING

    def _while_ready(self, cluster: Cluster, now: datetime, *, is_proven: bool) -> None:
        if not self.retired:
            is_due = is_proven or (self.is_available and self.may_retire_early)
            self.stage = Stage.RETIRING if is_due else Stage.PROVING
            return
        self._settled_by = self._settled_by or now + _REFILL
        budgets = filter(None, map(cluster.budgets.get, self._had_allowance))
        if now < self._settled_by and any(budget.disruptions_allowed <= 0 for budget in budgets):
            self.stage = Stage.SETTLING
        elif is_proven:
            self.end(Result.SUCCEEDED)
        else:
            self.stage, self._settled_by = Stage.PROVING, now
