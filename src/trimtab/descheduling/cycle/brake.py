"""The brake: what earlier moves have shown about the cluster, and whether that stops all evictions.

It is stored, so every rule here holds across cycles, restarts and leaders.
"""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.attempts import CLAIM, REMEMBERED, Attempt, Moved
from trimtab.descheduling.cycle.ledger import Ledger
from trimtab.descheduling.cycle.recovery import Strength, is_proven
from trimtab.descheduling.plan import Halt, Reason
from trimtab.descheduling.wording import some
from trimtab.descheduling.workloads import tenants
from trimtab.objects.meta import Time
from trimtab.objects.pod import Pod

_MOST_REMEMBERED = 800  # A ConfigMap holds 1 MiB.


class Failure(msgspec.Struct, frozen=True):
    strength: Strength
    node: str
    reason: str
    until: Time
    late: bool = False
    """Its replacement had been Ready, so moves that succeed meanwhile prove nothing."""


class Suspect(msgspec.Struct, frozen=True):
    """A node on which a replacement did not start."""

    replacement: str
    uid: str
    since: Time
    confirmed: bool = False
    """A second one has failed there, so the fault is not one workload's."""


class Pause(msgspec.Struct, frozen=True):
    reason: str


class Healed(NamedTuple):
    nodes: dict[str, Suspect]
    failures: dict[str, Failure]


class Brake(msgspec.Struct):
    version: int = 1
    paused: Pause | None = None
    engaged: bool = False
    failures: dict[str, Failure] = {}
    """By workload, those since the last success."""
    suspects: dict[str, Suspect] = msgspec.field(default_factory=dict, name="closed")
    attempts: dict[str, Attempt] = {}
    """By the UID of the pod."""
    recent: dict[str, Moved] = {}
    """Those of the last hour, by the UID of the pod. A replacement may crash long after its cycle has ended."""
    latest: Attempt | None = None
    """Only read: before there was `recent`, just the last move was kept."""
    intercepted: Ledger = msgspec.field(default_factory=Ledger)
    interceptor_paused: Pause | None = None

    def __post_init__(self) -> None:
        if self.latest:
            self.recent[self.latest.uid], self.latest = Moved.of(self.latest, None), None

    def begin(self, attempt: Attempt, now: datetime) -> None:
        """Claims the workload, unless another process has. Whether it did shows once this has been saved."""
        if not self.rival(attempt, now):
            self.attempts[attempt.uid] = attempt

    def rival(self, attempt: Attempt, now: datetime) -> Attempt | None:
        return next((each for each in self.claims_of_others(attempt.by, now) if each.clashes_with(attempt)), None)

    def claims_of_others(self, by: str, now: datetime) -> list[Attempt]:
        claims = (*self.attempts.values(), *self.intercepted.claims.values())
        return [each for each in claims if each.by != by and each.is_claimed(now)]

    def holds(self, attempt: Attempt, now: datetime) -> bool:
        stored = self.attempts.get(attempt.uid)
        return stored is not None and stored.by == attempt.by and stored.is_claimed(now)

    def renew(self, by: str, now: datetime | None) -> None:
        """With None, lets go of the claims. One that has lapsed is not taken up again if another has the workload."""
        for each in [each for each in self.attempts.values() if each.by == by and each.claimed_until]:
            until = now + CLAIM if now and not self.rival(each, now) else None
            self.attempts[each.uid] = replace(each, claimed_until=until)

    def deny(self, attempt: Attempt) -> None:
        if stored := self.attempts.get(attempt.uid):
            self.attempts[attempt.uid] = replace(stored, denied=True)

    def forget(self, attempt: Attempt) -> None:
        """Another process may have begun to move the same pod."""
        if (stored := self.attempts.get(attempt.uid)) and (stored.by, stored.since) == (attempt.by, attempt.since):
            del self.attempts[attempt.uid]

    def remember(self, moved: Moved) -> None:
        self.recent[moved.uid] = moved
        kept = [each for each in self.recent.values() if each.since > moved.since - REMEMBERED]
        self.recent = {each.uid: each for each in kept[-_MOST_REMEMBERED:]}

    def succeed(self, attempt: Attempt, unmended: Collection[str]) -> None:
        """It ends a row of failures, but for those that are `unmended`: they must not add up."""
        self.forget(attempt)
        if not self.engaged:
            self.failures = {name: each for name, each in self.failures.items() if name in unmended}

    def unmended(self, cluster: Cluster) -> frozenset[str]:
        """The failed workloads that are still down, or whose replacement has crashed and is still missing."""
        return frozenset(
            name
            for name, each in self.failures.items()
            if each.strength.is_dark(cluster) or (each.late and not each.strength.is_regained(cluster))
        )

    def watched(self, now: datetime) -> list[Moved]:
        return [each for each in self.recent.values() if now < each.since + REMEMBERED]

    def down(self, cluster: Cluster, now: datetime) -> Halt | None:
        """Nothing starts while a workload that was moved has no Ready pod, unless that outage was accepted."""
        accepted = {each.workload for each in self.attempts.values() if each.outage}
        last = {each.workload: each for each in self.watched(now) if each.workload not in accepted}
        if not (names := sorted(name for name, each in last.items() if each.is_down(cluster))):
            return None
        detail = f"{some(names)} was moved and has no Ready pod; it is released once one is, or by trimtab resume"
        return Halt(Reason.FAILURES, detail, tuple(names))

    def fail(
        self, move: Attempt | Moved, replacement: Pod | None, why: str, until: datetime, late: bool = False
    ) -> None:
        """`until` is the end of the workload's back-off."""
        if isinstance(move, Moved):
            self.remember(replace(move, failed=True))
        else:
            self.forget(move)
            if late or not move.outage:
                self.remember(replace(Moved.of(move, replacement if late else None), failed=True))
        node = replacement.node_name if replacement else ""
        self.failures[move.workload] = Failure(move.strength, node, why, until, late)
        self.engaged |= len(self.failures) > 1
        if replacement and node:
            earlier = self.suspects.get(node)
            again = earlier is not None and (earlier.confirmed or earlier.uid != replacement.uid)
            self.suspects[node] = Suspect(replacement.key, replacement.uid, replacement.created or move.since, again)

    def resume(self) -> None:
        self.engaged = False
        self.failures.clear()
        self.suspects.clear()
        self.recent.clear()

    def healed(self, cluster: Cluster, now: datetime, min_ready: timedelta = timedelta()) -> Healed:
        """The nodes on which a pod has proven itself, and the failures once all have been made good."""
        crashing = [new for each in self.watched(now) if (new := each.new_pod(cluster)) and not new.ready]
        nodes = {
            node: suspect
            for node, suspect in self.suspects.items()
            if node not in cluster.nodes or _is_cleared(node, suspect, crashing, cluster, now, min_ready)
        }
        made_good = all(now >= each.until and each.strength.is_regained(cluster) for each in self.failures.values())
        return Healed(nodes, dict(self.failures) if made_good else {})

    def forgive(self, healed: Healed) -> None:
        """What has failed since `healed` was found stands."""
        self.suspects = {node: each for node, each in self.suspects.items() if healed.nodes.get(node) != each}
        if self.failures and self.failures == healed.failures:
            self.engaged = False
            self.failures.clear()

    def halt(self) -> Halt | None:
        if self.paused:
            why = f" ({self.paused.reason})" if self.paused.reason else ""
            return Halt(Reason.PAUSED, f"it was paused{why}; see trimtab resume")
        if not self.engaged:
            return None
        if not self.failures:
            return Halt(Reason.FAILURES, "its state says so, and names no failure; see trimtab resume")
        failed = (f"{name}{f' on {each.node}' if each.node else ''}" for name, each in self.failures.items())
        detail = (
            f"moves failed in a row for {', '.join(failed)}; it is released by trimtab resume, or from "
            f"{max(each.until for each in self.failures.values()):%Y-%m-%dT%H:%M:%SZ} once they are whole again"
        )
        nodes = sorted({each.node for each in self.failures.values()} - {""})
        return Halt(Reason.FAILURES, detail, tuple(self.failures), tuple(nodes))

    def suspect_nodes(self, *, only_confirmed: bool = False) -> dict[str, str]:
        """Node to reason."""
        return {
            node: f"it takes no landings until a pod starts there, since {each.replacement} did not"
            for node, each in self.suspects.items()
            if each.confirmed or not only_confirmed
        }


def incident(cluster: Cluster) -> Halt | None:
    """More than a fifth of the nodes, and at least two, are not Ready."""
    down = cluster.memo.of_nodes("not ready", lambda: sorted(key for key, n in cluster.nodes.items() if not n.ready))
    if len(down) < 2 or 5 * len(down) <= len(cluster.nodes):
        return None
    named = ", ".join(down[:5]) + (" and more" if down[5:] else "")
    return Halt(
        Reason.INCIDENT, f"{len(down):,} of {len(cluster.nodes):,} nodes are not Ready ({named})", (), tuple(down)
    )


def has_started_a_pod(node: str, cluster: Cluster) -> bool:
    """DaemonSet pods prove little: they tend to use the host's network, and images that came with the node."""
    return any(pod.ready for pod in tenants(cluster.pods_on(node)))


def _is_cleared(
    node: str, suspect: Suspect, crashing: list[Pod], cluster: Cluster, now: datetime, min_ready: timedelta
) -> bool:
    """One good pod does not speak for a node on which other replacements keep crashing."""
    if any(pod.node_name == node and pod.uid != suspect.uid for pod in crashing):
        return False
    pods = tenants(cluster.pods_on(node))
    later = (pod for pod in pods if pod.uid == suspect.uid or (pod.started and pod.started > suspect.since))
    return any(is_proven(pod, cluster, now, min_ready) for pod in later)
