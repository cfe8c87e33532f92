"""The findings that follow from losses: single points of failure, and too little room."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property

from trimtab.analysis.report.policies import Offer
from trimtab.analysis.report.record import Finding, Loss, Severity
from trimtab.analysis.simulation.what_if import harm_of
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.preview import play
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.harm.availability import serves
from trimtab.descheduling.harm.exposure import is_replica
from trimtab.descheduling.measures.nodes import names_in, suitable
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.wording import count, some
from trimtab.descheduling.workloads import workload_of
from trimtab.objects.node import HOSTNAME, ZONE
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine

LONE = "lone-replica"
_REVISION_LABELS = ("pod-template-hash", "controller-revision-hash", "rollouts-pod-template-hash")


class Risks:
    """In a cluster of one zone, its loss is no finding. Nor is that of the only node."""

    def __init__(self, losses: Sequence[Loss], cluster: Cluster, engine: Engine, now: datetime, moves: bool) -> None:
        """Without `moves`, every fix is a change to a manifest."""
        self._cluster, self._engine, self._now, self._moves = cluster, engine, now, moves
        self._zones = [each.name for each in losses if each.scope == "zone"]
        choices = {"zone": len(self._zones), "node": len(cluster.nodes)}
        self._losses = [each for each in losses if choices[each.scope] > 1]
        self._replicas = defaultdict[str, list[Pod]](list)
        for pod in cluster.pods.values():
            if serves(pod) and is_replica(pod, cluster):
                self._replicas[workload_of(pod, cluster)].append(pod)

    def findings(self) -> Iterator[Finding]:
        seen: set[str] = set()
        for loss in self._losses:  # the nodes come first, and are the worse news
            for workload in (*loss.dark, *loss.majority):
                if workload in self._replicas and workload not in seen:
                    seen.add(workload)
                    yield self._single_point(workload, loss)
        yield from self._zones_without_room()

    def _single_point(self, workload: str, loss: Loss) -> Finding:
        pods, place = self._replicas[workload], f"{'on the' if loss.scope == 'node' else 'in the'} {loss.scope}"
        if len(pods) == 1:
            return Finding(Severity.WARNING, LONE, workload, "", "")
        severity = Severity.CRITICAL if loss.scope == "node" else Severity.WARNING
        if workload in loss.dark:
            kind, detail = f"one-{loss.scope}", f"{_all(len(pods))} Ready pods are {place} {loss.name}."
        else:
            there = sum(loss.name in (pod.node_name, self._zone(pod)) for pod in pods)
            kind = f"majority-in-{loss.scope}"
            detail = (
                f"It loses its majority with the {loss.scope} {loss.name}, which has {there} of {len(pods)} members."
            )
        return Finding(severity, kind, workload, detail, self._fix(workload, loss), len(pods))

    def _fix(self, workload: str, loss: Loss) -> str:
        mended, refusals = self._moved if self._moves else (set(), {})
        if (loss.scope, workload) in mended:
            return f"RemoveSinglePointsOfFailure mends it. {Offer.SPREAD.advice}"
        pods = sorted(self._replicas[workload], key=lambda pod: pod.key)
        cluster, pod = self._cluster, pods[0]
        if loss.scope == "zone":
            usable = {cluster.nodes[name].zone for name in names_in(suitable(pod, cluster), cluster)} - {None}
            if len(usable) < 2:
                return f"Only nodes in {loss.name} suit it. Widen its selector, or add such a node in another zone."
            if workload in loss.majority and len(pods) % 2 == 0 and len(pods) <= 4:
                return f"Run {len(pods) + 1} members, since {len(pods)} can spare no more than 3 can."
            if workload in loss.majority and len(usable) < 3:
                return "A majority outlasts any zone only if it spans three: add nodes in a third zone."
        keys = (HOSTNAME, ZONE) if loss.scope == "zone" else (HOSTNAME,)
        if near := next((term for term in pod.affinity.required if term.topology_key in keys), None):
            return f"It must run beside the pods with {near.selector}. Spread those, or make that affinity preferred."
        steps = f"Spread it in the pod template:\n{_spread(pod, ZONE if loss.scope == 'zone' else HOSTNAME, cluster)}"
        if self._moves and any(self._is_tied(each) for each in pods):
            return f"Its volumes tie its pods there, so a member must be rebuilt on a new claim. {steps}"
        return f"No move mends it{refusals.get(workload, '')}. {steps}" if self._moves else steps

    def _is_tied(self, pod: Pod) -> bool:
        claims = filter(None, map(self._cluster.claims.get, pod.claim_keys))
        volumes = filter(None, (self._cluster.volumes.get(claim.volume) for claim in claims))
        return any(volume.node_rules.restricts or ZONE in volume.labels for volume in volumes)

    @cached_property
    def _moved(self) -> tuple[set[tuple[str, str]], dict[str, str]]:
        """What a steered cycle of the strategy mends, by scope and workload, and why it leaves the others."""
        cluster, mended = self._cluster, set[tuple[str, str]]()
        with cluster.trial():
            request = Request(Offer.SPREAD.policy(), self._engine, PlanOptions(steer=True))
            plan, new = play(request, cluster, self._now)
            for workload in {move.workload for move in plan.all_moves}:
                pods = [new.get(pod.key, pod) for pod in self._replicas.get(workload, ())]
                for scope, place in (("node", lambda pod: pod.node_name), ("zone", self._zone)):
                    harms = (harm_of([p for p in pods if place(p) == at], cluster) for at in set(map(place, pods)))
                    if not any(harm.dark or harm.majority for harm in harms):
                        mended.add((scope, workload))
        skips = (skip for skip in plan.last_skipped if skip.pod in cluster.pods)
        return mended, {workload_of(cluster.pods[skip.pod], cluster): f": {skip.detail}" for skip in skips}

    def _zone(self, pod: Pod) -> str | None:
        node = self._cluster.nodes.get(pod.node_name)
        return node.zone if node else None

    def _zones_without_room(self) -> Iterator[Finding]:
        for loss in (each for each in self._losses if each.scope == "zone" and each.pending):
            causes = defaultdict[str, list[str]](list)
            for each in loss.pending:
                causes[each.cause] += [each.workload] * each.count
            for cause, pods in causes.items():
                workloads = tuple(dict.fromkeys(pods))
                severity, why, fix = NO_ROOM[cause]
                detail = f"If it is lost, no node takes {count(len(pods), 'pod')}, {why}: {some(workloads, 2)}."
                fix = fix.replace("ZONE", shlex.quote(loss.name))
                yield Finding(severity, f"zone-{cause}", loss.name, detail, fix, len(pods), workloads)


NO_ROOM = {
    "capacity": (
        Severity.WARNING,
        "for lack of room",
        "Add nodes in the other zones, or let an autoscaler. To see how many it takes:\n"
        "trimtab simulate --fail-zone ZONE --add-node NODE=2",
    ),
    "spread": (
        Severity.INFO,
        "since what is lost still counts for their spread",
        "Add to each topology spread constraint of the pod template:\nnodeTaintsPolicy: Honor",
    ),
    "volume": (
        Severity.INFO,
        "since their volumes are tied there",
        "If they cannot wait for their volumes to come back, use a storage class that other nodes can reach.",
    ),
    "placement": (
        Severity.INFO,
        "since their own rules admit none",
        "Widen the selector or make the affinity preferred, or add nodes that suit the pods elsewhere.",
    ),
}


def _spread(pod: Pod, key: str, cluster: Cluster) -> str:
    workload = cluster.workload_of(pod)
    wanted = {each.key for each in workload.selector.requirements} if workload else set(pod.labels)
    labels = {name: value for name, value in sorted(pod.labels.items()) if name in wanted.difference(_REVISION_LABELS)}
    listed = ", ".join(f'{name}: "{value}"' for name, value in labels.items())
    return (
        "topologySpreadConstraints:\n"
        f"- topologyKey: {key}\n  maxSkew: 1\n  whenUnsatisfiable: DoNotSchedule\n  nodeTaintsPolicy: Honor\n"
        f"  labelSelector: {{matchLabels: {{{listed}}}}}"
    )


def _all(number: int) -> str:
    return "Both" if number == 2 else f"All {number:,}"
