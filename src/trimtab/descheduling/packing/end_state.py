"""Chooses a cycle's end state: asks the planner which pods may move, searches, and rehearses what it finds."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from trimtab.cluster.arrays import Floats
from trimtab.descheduling.goals import Onto, Rank
from trimtab.descheduling.measures.price import in_use
from trimtab.descheduling.packing.goals import Aims
from trimtab.descheduling.packing.passes import Passes, Steps
from trimtab.descheduling.packing.problem import Bounds, Packing, Problem, Survey
from trimtab.descheduling.packing.reserve import Reserve
from trimtab.descheduling.packing.rules import kept_apart
from trimtab.descheduling.packing.search import search
from trimtab.descheduling.packing.usage import Use
from trimtab.descheduling.plan import Cause, Code, Refusal
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.workloads import tenants
from trimtab.objects.pod import Pod

_SEARCHES = 3
_GOOD_ENOUGH = 0.995  # of the saving that the search has promised
_PER_NODE = Refusal(Code.LIMIT, "its node has more pods than maxNoOfPodsToEvictPerNode allows", Cause.NODE_LIMIT)


class Brief(NamedTuple):
    """What the policy asks of an end state."""

    underused: Sequence[str]  # only their pods move
    empty: Sequence[str]  # may be filled, in place of dearer ones
    prices: Floats  # by row
    aims: Aims
    bounds: Bounds
    excluded: Callable[[Pod], Refusal | None]
    use: Use
    reserve: Reserve | None


def choose(brief: Brief, planner: Planner) -> Packing:
    """The search counts only some of what the planner checks. Where a rehearsal shows that, it searches again."""
    problem, holders = survey(brief, planner)
    best, most = Packing(), -1.0
    for _ in range(_SEARCHES):
        found = with_reserve(search(problem, planner.options.best_fit), brief, planner)
        packing, refused = _rehearse(found, brief, planner)
        if (saving := saving_of(packing, brief, planner)) > most:
            reasons = {**dict(found.holders), **refused, **holders}
            best, most = packing._replace(holders=_staying(reasons, packing, planner)), saving
        if saving >= _GOOD_ENOUGH * saving_of(found, brief, planner):
            break
        _learn(problem, found, refused)
    return best


def survey(brief: Brief, planner: Planner) -> tuple[Problem, dict[str, Refusal]]:
    cluster, gathered = planner.cluster, Survey(planner, brief.aims.targets, brief.use)
    anywhere = Onto("", [*_used(planner), *brief.empty], Rank.PACKING, "stay in use")
    holders: dict[str, Refusal] = {}
    optional = list(brief.empty)
    with planner.lookahead() as ahead:
        for node in brief.underused:
            pods, movable = sorted(tenants(cluster.pods_on(node)), key=lambda pod: pod.key), 0
            for pod in pods:
                prospects = brief.excluded(pod) or ahead.prospects(pod, anywhere)
                if not isinstance(prospects, Refusal):
                    gathered.add(pod, prospects)
                    movable += 1
                elif prospects.code != Code.ALREADY_MOVED:
                    holders[pod.key] = prospects
            if movable == len(pods) > ahead.moves_left(node):
                holders[pods[0].key] = _PER_NODE
            elif movable == len(pods):
                optional.append(node)
        bounds = brief.bounds._replace(moves=ahead.moves_left())
    return gathered.problem(optional, brief.prices, bounds), holders


def with_reserve(packing: Packing, brief: Brief, planner: Planner) -> Packing:
    cluster, reserve = planner.cluster, brief.reserve
    if not (reserve and (kept := reserve.needed(packing.emptied, dict(packing.landings), cluster))):
        return packing
    staying = {pod.uid: pod.key for node in sorted(kept) for pod in tenants(cluster.pods_on(node))}
    return packing._replace(
        landings=tuple((uid, node) for uid, node in packing.landings if uid not in staying),
        emptied=packing.emptied - kept,
        holders=(*packing.holders, *((key, Refusal(Code.LIMIT, reserve.reason)) for key in staying.values())),
    )


def _used(planner: Planner) -> list[str]:
    return [planner.cluster.columns.names[row] for row in in_use(planner.cluster).nonzero()[0].tolist()]


def _rehearse(packing: Packing, brief: Brief, planner: Planner) -> tuple[Packing, dict[str, Refusal]]:
    """The moves in an order in which the planner accepts each, without those of a node that would not be empty."""
    refusals: dict[str, Refusal] = {}
    while True:
        with planner.lookahead() as ahead:
            passes = Passes(packing, brief.aims, planner)
            made, refused = passes.run(ahead.try_move)
            kept = {node for node in packing.emptied if any(tenants(planner.cluster.pods_on(node)))}
        refusals |= {pod.key: refusal for pod, refusal in refused}
        steps = _worth_making(made, packing.emptied, kept)
        packing = Packing(
            landings=tuple((pod.uid, node) for pod, node in steps),
            emptied=packing.emptied - kept,
            filled=packing.filled & {node for _, node in steps},
        )
        if len(steps) == len(made):
            return packing, refusals


def _worth_making(made: Steps, emptied: frozenset[str], kept: set[str]) -> Steps:
    """A pod leaves a node that stays only if another pod comes there."""
    steps = [(pod, node) for pod, node in made if pod.node_name not in kept]
    arrivals = {node for _, node in steps} if emptied - kept else set()
    return [(pod, node) for pod, node in steps if pod.node_name in emptied or pod.node_name in arrivals]


def saving_of(packing: Packing, brief: Brief, planner: Planner) -> float:
    def total(nodes: Iterable[str]) -> float:
        return sum(brief.prices[planner.cluster.columns.row_of[node]] for node in sorted(nodes))

    return total(packing.emptied) - total(packing.filled)


def _staying(reasons: Mapping[str, Refusal], packing: Packing, planner: Planner) -> tuple[tuple[str, Refusal], ...]:
    moving = dict(packing.landings)
    return tuple((key, why) for key, why in sorted(reasons.items()) if planner.cluster.pods[key].uid not in moving)


def _learn(problem: Problem, found: Packing, refused: Mapping[str, Refusal]) -> None:
    """A refused pod's replicas keep off the node that it was refused. If a guard spoke, all replicas keep apart."""
    landings, replicas = dict(found.landings), defaultdict(list)
    for at, pod in enumerate(problem.pods):
        replicas[pod.controller].append(at)
    for pod in (pod for pod in problem.pods if pod.key in refused and pod.uid in landings):
        for at in replicas[pod.controller]:
            problem.allowed[at] = problem.allowed[at].copy()
            problem.allowed[at][problem.nodes.index(landings[pod.uid])] = False
    if any(refusal.code == Code.WOULD_WORSEN for refusal in refused.values()):
        problem.rules = list(map(kept_apart, problem.rules))
