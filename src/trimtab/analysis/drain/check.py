"""Can these nodes be emptied? The drain is played to its end in the engine."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from trimtab.analysis.drain.answer import Answer, Obstacle
from trimtab.analysis.drain.batches import Replaced, replace_pool
from trimtab.analysis.drain.exits import slow_exits
from trimtab.analysis.drain.playing import Outcome, Player
from trimtab.analysis.drain.policies import Consent, Emptied
from trimtab.analysis.drain.waiting import Prospects
from trimtab.analysis.simulation.nodes import cordoned
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.recovery import is_stranded
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.eligibility.windows import outside_window
from trimtab.descheduling.plan import Method, Move
from trimtab.descheduling.plugin import EvictionContext
from trimtab.descheduling.wording import count, some


def check_drain(request: Request, cluster: Cluster, emptied: Emptied, consent: Consent, now: datetime) -> Answer:
    """The drain's own policy takes the place of the request's. The cluster is left as it was."""
    player = Player(request, cluster, consent, now)
    with cluster.trial():
        for name in emptied.nodes:
            cluster.put(cordoned(cluster.nodes[name]))
        played = replace_pool(player, emptied) if emptied.batch else Replaced(player.empty(emptied), (), ())
    outcome, context = played.outcome, EvictionContext(cluster, now, request.options)
    # The replacement of a preempted pod is in no cluster but the played one.
    lacking = [pod for e in outcome.stuck if e.cause is Obstacle.CAPACITY and (pod := cluster.pods.get(e.pod))]
    missing: Counter[str] = Counter()
    for pod in lacking:
        missing.update(pod.containers.fresh_requests.wanted)
    leaving = count(sum(1 for _ in emptied.leaving(cluster)), "pod")
    return Answer(
        emptied.nodes,
        outcome.moves,
        outcome.stuck,
        dict(+missing),
        _order(played) if emptied.batch else _order_at_once(emptied, outcome),
        (f"{leaving} must leave; DaemonSet, static and finished pods stay where they are.", *outcome.notes),
        (*outcome.warnings, *slow_exits(emptied, cluster, now), *cautions(outcome.moves, context)),
        played.batches,
        played.spare,
        next(filter(None, map(Prospects(cluster).autoscaler_for, lacking)), None),
    )


def cautions(moves: Sequence[Move], context: EvictionContext) -> Iterator[str]:
    """What a person should know of these moves before agreeing to them."""
    moved = [(move, pod) for move in moves if (pod := context.cluster.pods.get(move.pod))]
    if once := [pod.key for _, pod in moved if pod.runs_once]:
        yield f"evicting ends the work of pods that run once: {some(once)}"
    if surges := [move.pod for move in moves if is_stranded(move) and move.method is Method.SURGE]:
        yield f"these pods serve until an autoscaler adds a node, which has --recovery-timeout to come: {some(surges)}"
    outside: dict[tuple[str, str], list[str]] = {}
    for move, pod in moved:
        if refusal := outside_window(pod, context):
            outside.setdefault((move.workload, refusal.detail), []).append(pod.key)
    for (_, why), keys in outside.items():
        yield f"moving {some(keys, len(keys))} now ignores a window: {why}"


def _order_at_once(emptied: Emptied, outcome: Outcome) -> tuple[str, ...]:
    last = {move.source: number for number, move in enumerate(outcome.moves)}
    empty = set(emptied.nodes) - {each.node for each in outcome.stuck}
    return tuple(sorted(empty, key=lambda node: (last.get(node, -1), node)))


def _order(played: Replaced) -> tuple[str, ...]:
    """Up to the first batch that needs a spare node."""
    stuck, order = {each.node for each in played.outcome.stuck}, list[str]()
    for batch in played.batches:
        if stuck.intersection(batch):
            break
        order += batch
    return tuple(order)
