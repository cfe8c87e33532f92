"""The brake: what earlier moves have shown about the cluster, and whether that stops all evictions.

It is stored, so every rule here holds across cycles, restarts and leaders.
"""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.recovery import Strength, must_recover
from trimtab.descheduling.plan import Halt, Reason
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.workloads import tenants
from trimtab.objects.meta import Time
from trimtab.objects.pod import Pod

_RELAPSE = timedelta(hours=1)


class Attempt(msgspec.Struct, frozen=True):
    """A move, stored before it begins. If the process dies, the next one judges it in its place."""

    pod: str
    uid: str
    workload: str
    strength: Strength
    since: Time
    until: Time
    steered: bool = False

    @classmethod
    def of(cls, command: Command, cluster: Cluster, now: datetime, timeout: timedelta) -> "Attempt":
        move, strength = command.move, Strength.of(command.pod, cluster)
        if not must_recover(command, cluster):
            strength = msgspec.structs.replace(strength, ready=0)
        steered = move.steered
        return cls(move.pod, move.uid, move.workload, strength, now.replace(microsecond=0), now + timeout, steered)

    def is_overdue(self, cluster: Cluster, now: datetime) -> bool:
        """A replacement may have to wait for the old pod's grace period."""
        old = cluster.pods.get(self.pod)
        exit_ = old.deleted if old and old.uid == self.uid else None
        return now > (exit_ + (self.until - self.since) if exit_ else self.until)

    def is_awaited(self, cluster: Cluster, now: datetime) -> bool:
        """Not beyond its own time, even if a long grace period keeps it from being overdue."""
        return now <= self.until and not (self.strength.is_regained(cluster) or self.is_overdue(cluster, now))

    def replacement(self, cluster: Cluster) -> Pod | None:
        """The one that has not come up."""
        new = (pod for pod in cluster.pods_of(self.strength.uid) if pod.created and pod.created >= self.since)
        return next((pod for pod in new if not (pod.ready or pod.terminating or pod.finished)), None)


class Failure(msgspec.Struct, frozen=True):
    strength: Strength
    node: str
    reason: str
    until: Time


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
    latest: Attempt | None = None
    """The last move that succeeded. Its cycle may have ended before the replacement crashed."""

    def begin(self, attempt: Attempt) -> None:
        self.attempts[attempt.uid] = attempt

    def forget(self, attempt: Attempt) -> None:
        self.attempts.pop(attempt.uid, None)
        self.latest = None if self.latest == attempt else self.latest

    def succeed(self, attempt: Attempt, still_dark: Collection[str]) -> None:
        """It ends a row of failures, but for those that have left a service down: they must not add up."""
        self.forget(attempt)
        self.latest = attempt
        if not self.engaged:
            self.failures = {name: each for name, each in self.failures.items() if name in still_dark}

    def unjudged(self, cluster: Cluster, now: datetime) -> list[Attempt]:
        """The moves of earlier cycles that have not ended, or that have lately left a service down after all."""
        latest = self.latest
        relapsed = latest and now < latest.until + _RELAPSE and latest.strength.is_dark(cluster)
        return [*self.attempts.values(), *([latest] if latest and relapsed and latest.replacement(cluster) else ())]

    def dark(self, cluster: Cluster) -> frozenset[str]:
        return frozenset(name for name, each in self.failures.items() if each.strength.is_dark(cluster))

    def fail(self, attempt: Attempt, replacement: Pod | None, why: str, until: datetime) -> None:
        """`until` is the end of the workload's back-off."""
        self.forget(attempt)
        node = replacement.node_name if replacement else ""
        self.failures[attempt.workload] = Failure(attempt.strength, node, why, until)
        self.engaged |= len(self.failures) > 1
        if replacement and node:
            again = (earlier := self.suspects.get(node)) is not None and (
                earlier.confirmed or earlier.uid != replacement.uid
            )
            self.suspects[node] = Suspect(replacement.key, replacement.uid, replacement.created or attempt.since, again)

    def resume(self) -> None:
        self.engaged = False
        self.failures.clear()
        self.suspects.clear()

    def healed(self, cluster: Cluster, now: datetime) -> Healed:
        """The nodes on which a pod has started, and the failures once all have been made good."""
        nodes = {node: each for node, each in self.suspects.items() if not _still_suspect(node, each, cluster)}
        made_good = all(now >= each.until and each.strength.is_regained(cluster) for each in self.failures.values())
        return Healed(nodes, dict(self.failures) if made_good else {})

    def forgive(self, healed: Healed) -> None:
        """What has failed since `healed` was found stands."""
        self.suspects = {node: each for node, each in self.suspects.items() if healed.nodes.get(node) != each}
        if self.failures == healed.failures:
            self.engaged = False
            self.failures.clear()

    def halt(self) -> Halt | None:
        if self.paused:
            why = f" ({self.paused.reason})" if self.paused.reason else ""
            return Halt(Reason.PAUSED, f"it was paused{why}; see trimtab resume")
        if not self.engaged:
            return None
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


def _still_suspect(node: str, suspect: Suspect, cluster: Cluster) -> bool:
    ready = (pod for pod in tenants(cluster.pods_on(node)) if pod.ready)
    started = any(pod.uid == suspect.uid or (pod.started and pod.started > suspect.since) for pod in ready)
    return node in cluster.nodes and not started
