"""The closed loop: plan, evict, replace, schedule, and again."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from trimtab.analysis.simulation.controllers import replace_pod, schedule, settle
from trimtab.analysis.simulation.record import CycleRecord, Eviction, PendingPods, Run, Simulation
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.preview import play, preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.eligibility.budgets import budget_objection, spend_budget
from trimtab.descheduling.landing.replacement import likeness
from trimtab.descheduling.measures.disorder import Disorder, measure
from trimtab.descheduling.measures.price import Pricing, Spending, spending
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Move
from trimtab.descheduling.policy.reading import Policy
from trimtab.descheduling.strategies.consolidate import Consolidate
from trimtab.descheduling.strategies.high_utilization import HighNodeUtilization
from trimtab.descheduling.strategies.low_utilization import LowNodeUtilization
from trimtab.descheduling.wording import count
from trimtab.descheduling.workloads import Return, return_of, workload_of
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine

INTERVAL = timedelta(minutes=5)
_MOST_NAMED = 3

_Evicted = list[tuple[Move, Pod | None]]  # each with its replacement


class Objective(NamedTuple):
    """What a policy is judged by. Full nodes are disorder to one that spreads, and the point of one that packs."""

    packs: bool
    prices: Pricing

    @classmethod
    def of(cls, policy: Policy, options: PlanOptions | None = None) -> "Objective":
        enabled = [each for profile in policy.profiles for each in profile.balance]
        packs = any(issubclass(each.plugin, Consolidate | HighNodeUtilization) for each in enabled)
        spreads = any(issubclass(each.plugin, LowNodeUtilization) for each in enabled)
        prices = next((each.args.prices for each in enabled if issubclass(each.plugin, Consolidate)), ())
        return cls(packs and not spreads, (options and options.prices) or prices)

    def disorder(self, cluster: Cluster) -> Disorder:
        return measure(cluster, packing=self.packs)

    def spending(self, cluster: Cluster) -> Spending:
        return spending(cluster, self.prices)


def simulate(
    cluster: Cluster,
    policy: Policy,
    engine: Engine,
    now: datetime,
    cycles: int = 5,
    options: PlanOptions | None = None,
    interval: timedelta = INTERVAL,
    progress: Callable[[str], None] = lambda _: None,
) -> Simulation:
    """Both sides start from the same cluster, which is left as it was."""
    runs, warnings, objective = [], dict[str, list[str]](), Objective.of(policy, options)
    for side, verify in (("upstream", False), ("trimtab", True)):
        own = replace(options or PlanOptions(), verify=verify)
        with cluster.trial():
            loop = Loop(cluster, policy, engine, own if verify else replace(own, surge=False, steer=False))
            settle(cluster, engine, now)
            before, in_use, records = objective.disorder(cluster), objective.spending(cluster), []
            pending = _pending(cluster, engine)
            for number in range(cycles):
                progress(f"{side}, cycle {number + 1} of {cycles}")
                records.append(loop.cycle(now + number * interval))
        runs.append(Run(records))
        warnings[side] = loop.warnings
    told = [_pending_warning(pending)] if pending else []
    whose = "On upstream's side, which cannot steer: " if options and options.steer else ""
    told += [each if each in warnings["trimtab"] else whose + each for each in warnings["upstream"]]
    total = sum(each.count for each in pending)
    return Simulation(
        before,
        runs[0],
        runs[1],
        in_use,
        objective.packs,
        total,
        warnings=tuple(dict.fromkeys((*told, *warnings["trimtab"]))),
        pending_pods=pending,
    )


def _pending(cluster: Cluster, engine: Engine) -> list[PendingPods]:
    messages: dict[Hashable, str] = {}
    found: Counter[tuple[str, str]] = Counter()
    for pod in cluster.waiting.values():
        if (kind := likeness(pod)) not in messages:
            decision = engine.decide(pod, cluster, preempt=False)
            fits = "it fits only once the pods after it in the queue are placed"
            messages[kind] = engine.profile_for(pod).held_back(pod) or (fits if decision.node else decision.summary)
        found[workload_of(pod, cluster), messages[kind]] += 1
    ranked = sorted(found.items(), key=lambda item: (-item[1], item[0]))
    return [PendingPods(workload, number, message) for (workload, message), number in ranked]


def _pending_warning(groups: Sequence[PendingPods]) -> str:
    pending: Counter[str] = Counter()
    for each in groups:
        pending[each.workload] += each.count
    largest = sorted(pending, key=lambda workload: (-pending[workload], workload))
    parts = [f"{pending[workload]:,} of {workload}" for workload in largest[:_MOST_NAMED]]
    if rest := largest[_MOST_NAMED:]:
        parts.append(f"and {sum(pending[workload] for workload in rest):,} of {count(len(rest), 'more workload')}")
    return (
        f"The simulation starts with {count(pending.total(), 'pod')} Pending, with no node: {', '.join(parts)}. "
        "The results count only the pods that evictions leave Pending."
    )


class Loop:
    """One descheduler at work on a cluster, which it changes."""

    def __init__(self, cluster: Cluster, policy: Policy, engine: Engine, options: PlanOptions) -> None:
        self._cluster, self._engine, self._request = cluster, engine, Request(policy, engine, options)
        self._objective = Objective.of(policy, options)
        self._replacements: set[str] = set()  # UIDs
        self.warnings: list[str] = []

    def cycle(self, now: datetime) -> CycleRecord:
        cluster = self._cluster
        evicted, refused = (self._verified(now), 0) if self._request.options.verify else self._blind(now)
        settle(cluster, self._engine, now)
        evictions = [self._record(move, new and cluster.pods.get(new.key)) for move, new in evicted]
        self._replacements.update(new.uid for _, new in evicted if new)
        stranded = sum(pod.uid in self._replacements for pod in cluster.waiting.values())
        return CycleRecord(
            evictions, refused, stranded, self._objective.disorder(cluster), self._objective.spending(cluster)
        )

    def _verified(self, now: datetime) -> _Evicted:
        plan, new = play(self._request, self._cluster, now)
        self.warnings += plan.warnings
        return [(move, new.get(move.pod)) for move in plan.all_moves]

    def _blind(self, now: datetime) -> tuple[_Evicted, int]:
        """Upstream evicts in one burst, so ReplicaSets' new pods are scheduled while all the old ones terminate."""
        cluster, plan = self._cluster, preview(self._request, self._cluster, now)
        moves, self.warnings = plan.moves, [*self.warnings, *plan.warnings]
        with cluster.trial():  # the budgets have refilled by the next cycle
            allowed = list(self._within_budgets(moves))
        pods = {move.pod: cluster.pods[move.pod] for move in allowed}
        evicted: _Evicted = []
        leaving: list[Pod] = []
        for move in allowed:
            old = pods[move.pod]
            returns = return_of(old, cluster)
            if returns is Return.IN_PLACE:
                evicted.append((move, old))
            elif cluster.pods.get(old.key) == old:  # unless an earlier replacement has preempted it
                new = replace_pod(old, cluster, now)
                leaving.append(old.changed(key=f"{old.key} (leaving)", deleted=now))
                cluster.put(leaving[-1])
                if new and returns is Return.AT_ONCE:
                    schedule([new], cluster, self._engine, now)
                evicted.append((move, new))
        for pod in leaving:
            cluster.remove("Pod", pod.key)
        return evicted, len(moves) - len(allowed)

    def _within_budgets(self, moves: Sequence[Move]) -> Iterator[Move]:
        for move in moves:
            if not budget_objection(pod := self._cluster.pods[move.pod], self._cluster):
                spend_budget(pod, self._cluster)
                yield move

    def _record(self, move: Move, new: Pod | None) -> Eviction:
        moving = not move.restart  # the point of a restart is a new pod, wherever and however often
        returned = moving and new is not None and new.node_name == move.source
        return Eviction(move.workload, move.strategy, returned, moving and move.uid in self._replacements)
