"""Puts a report together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from trimtab.analysis.manifests.applied import Applied
from trimtab.analysis.manifests.applying import apply_manifests
from trimtab.analysis.manifests.reading import Manifest
from trimtab.analysis.report import findings
from trimtab.analysis.report.headroom import headroom
from trimtab.analysis.report.losses import losses, zones_of
from trimtab.analysis.report.money import requested_worth, savings
from trimtab.analysis.report.record import Change, Finding, Headroom, Loss, Report, Severity, Upgrade
from trimtab.analysis.report.risks import Risks
from trimtab.analysis.report.upgrade import upgrade
from trimtab.analysis.simulation.controllers import settle
from trimtab.cluster.state import Cluster
from trimtab.descheduling.price_list import PriceList
from trimtab.descheduling.wording import count
from trimtab.scheduling.engine import Engine

Progress = Callable[[str, float], None]
"""Is told the step, and the share of the work that is done."""


class _Risks(NamedTuple):
    findings: list[Finding]
    losses: tuple[Loss, ...]
    upgrade: Upgrade
    autoscalers: tuple[Headroom, ...]


@dataclass(frozen=True)
class Survey:
    cluster: Cluster
    engine: Engine
    now: datetime
    prices: PriceList = field(default_factory=PriceList)
    progress: Progress = lambda step, share: None

    def report(self, manifests: Sequence[Manifest] = ()) -> Report:
        """The cluster is left as it was."""
        cluster, change = self.cluster, None
        with cluster.trial():
            for _ in self.engine.place(cluster, preempt=False):  # they are about to get a node, but do not serve yet
                pass
            risks = self._risks(0, 0.45 if manifests else 0.7, moves=not manifests)
            if manifests:
                risks, change = self._changed(risks, manifests)
            self.progress("Savings", 0.9 if manifests else 0.7)
            money = savings(cluster, self.engine, self.now, self.prices)
            found = findings.ranked([*risks.findings, *(() if manifests else findings.waste(money))])
            return Report(
                len(cluster.nodes),
                len(zones_of(cluster)),
                sum(not pod.finished for pod in cluster.pods.values()),
                found,
                risks.losses,
                risks.upgrade,
                risks.autoscalers,
                money,
                change,
                tuple(self._notes()),
                (*self.prices.gaps(cluster.nodes.values()), *self._doubts()),
            )

    def _risks(self, begin: float, end: float, *, moves: bool = False) -> _Risks:
        cluster, engine, now = self.cluster, self.engine, self.now
        lost, zones = list[Loss](), len(zones_of(cluster))
        done, span = begin, (end - begin) * 0.4
        for loss in losses(cluster, engine, now):
            lost.append(loss)
            done += span / (zones if loss.scope == "zone" else len(cluster.nodes))
            self.progress("Losing each node" if len(lost) < len(cluster.nodes) else "Losing each zone", done)
        self.progress("Drains, autoscalers and fixes", begin + 2 * span)
        drained, scaled = upgrade(cluster, lost, now), tuple(headroom(cluster, engine, now))
        found = [
            *findings.pending(cluster, engine, now),
            *Risks(lost, cluster, engine, now, moves).findings(),
            *(findings.drains(drained, cluster) if len(cluster.nodes) > 1 else ()),
            *findings.autoscalers(scaled),
        ]
        return _Risks(found, tuple(lost), drained, scaled)

    def _changed(self, before: _Risks, manifests: Sequence[Manifest]) -> tuple[_Risks, Change]:
        cluster, worth = self.cluster, requested_worth(self.cluster, self.prices)
        applied = apply_manifests(manifests, cluster, self.engine, self.now)
        settle(cluster, self.engine, self.now)
        applied.count_budgets(cluster)
        after = self._risks(0.45, 0.9)
        known = {(each.kind, each.subject): each for each in before.findings}
        added = [each for each in after.findings if _adds(each, known.get((each.kind, each.subject)))]
        change = Change(
            tuple(applied.notes),
            len(applied.pods) + sum(each.count for each in applied.refused),
            sum(key in cluster.waiting for key in applied.pods) + sum(each.count for each in applied.refused),
            round(requested_worth(cluster, self.prices) - worth, 2),
            len(findings.ranked(before.findings)),
        )
        return after._replace(findings=[*_refusals(applied), *added]), change

    def _notes(self) -> Iterator[str]:
        cluster = self.cluster
        if len(zones_of(cluster)) < 2:
            yield "The nodes are not in several zones, so the loss of a zone is no finding."
        if cluster.all("ReplicaSet") and not cluster.all("Deployment"):
            yield "No Deployments were read, so nothing counts as able to surge, with the interceptor or in a fix."

    def _doubts(self) -> list[str]:
        kinds = {pod.controller or pod.key: pod for pod in self.cluster.pods.values() if not pod.finished}
        return self.engine.doubts(kinds.values(), self.cluster)


def _adds(finding: Finding, known: Finding | None) -> bool:
    """More replicas in the same place are the same risk."""
    grows = finding.kind.startswith(("pending", "zone-", "autoscaler", "drain-"))
    return known is None or (grows and finding.size > known.size)


def _refusals(applied: Applied) -> Iterator[Finding]:
    for each in applied.refused:
        detail = f"Admission refuses {count(each.count, 'pod')}: {each.message}."
        fix = "Change the pod's resources or the replicas, or raise that limit."
        yield Finding(Severity.CRITICAL, "refused", each.workload, detail, fix, each.count)
