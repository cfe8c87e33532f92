"""A plan, with the disorder before and after it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.outcome import apply_plan
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.measures.disorder import drift_on, measure
from trimtab.descheduling.measures.utilization import before_and_after
from trimtab.descheduling.plan import Move, Plan
from trimtab.descheduling.workloads import frees_room
from trimtab.scheduling.engine import Engine


def plan_document(plan: Plan, cluster: Cluster, engine: Engine, now: datetime) -> dict[str, Any]:
    """The JSON of `trimtab plan`, but with only the nodes that change.

    As in the plan's own figures, only the moves make the difference: Pending pods count neither before nor after.
    """
    document, moves = plan.to_document(), plan.all_moves
    if not plan.verified:
        moves = _where_likely(plan, cluster, engine, now)
        document["nodes"] = {node.name: node.to_document() for node in before_and_after(cluster, moves, ())}
        for shown, move in zip(document["moves"], moves, strict=True):
            shown["likely"] = move.to
    before = after = _disorder(cluster)
    if moves:
        with cluster.trial():
            _make(moves, cluster, now)
            after = _disorder(cluster)
    changed = {name: use for name, use in document["nodes"].items() if use["before"] != use["final"]}
    return document | {"nodes": changed, "disorder": {"before": before, "after": after}, "time": now}


def _where_likely(plan: Plan, cluster: Cluster, engine: Engine, now: datetime) -> tuple[Move, ...]:
    """An unverified plan puts its replacements nowhere."""
    with cluster.trial():
        nodes = {key: new.node_name for key, new in apply_plan(plan, cluster, engine, now).items()}
    return tuple(replace(move, to=nodes.get(move.pod) or None) for move in plan.moves)


def _make(moves: Sequence[Move], cluster: Cluster, now: datetime) -> None:
    for move in moves:
        if (old := cluster.pods[move.pod]).finished or frees_room(old, cluster):
            cluster.remove("Pod", old.key)
        if move.to:
            cluster.put(renew(old, cluster, now).changed(node_name=move.to))


def _disorder(cluster: Cluster) -> dict[str, Any]:
    """With the nodes behind the counts of violations and duplicates."""
    drifts = {name: drift_on(node, cluster) for name, node in cluster.nodes.items()}
    return measure(cluster)._asdict() | {"nodes": {name: each._asdict() for name, each in drifts.items() if any(each)}}
