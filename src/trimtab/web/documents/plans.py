"""A plan, with the disorder before and after it."""

from datetime import datetime
from typing import Any

from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.outcome import apply_plan
from trimtab.descheduling.measures.disorder import drift_on, measure
from trimtab.descheduling.measures.price import spending
from trimtab.descheduling.plan import Plan
from trimtab.scheduling.engine import Engine
from trimtab.web.documents.cluster import use_of


def plan_document(plan: Plan, cluster: Cluster, engine: Engine, now: datetime) -> dict[str, Any]:
    """The JSON of `trimtab plan`, but with only the nodes that change. It tries the plan on the cluster."""
    document, drift = plan.to_document(), _drift_by_node(cluster)
    before = after = measure(cluster)
    in_use = dict.fromkeys(("before", "after"), spending(cluster).nodes)
    nodes, drifts = document["nodes"], {"before": drift, "after": drift}
    if plan.moves:
        with cluster.trial():
            replacements = apply_plan(Plan(plan.all_moves), cluster, engine, now)
            after, drifts["after"] = measure(cluster), _drift_by_node(cluster)
            in_use["after"] = spending(cluster).nodes
            if not plan.verified:  # it puts its replacements nowhere, while the disorder counts them where they land
                nodes = {name: use | _ending(use_of(cluster.nodes[name], cluster)) for name, use in nodes.items()}
                for move in document["moves"]:
                    new = replacements.get(move["pod"])
                    move["likely"] = (new and new.node_name) or None
    return document | {
        "nodes": {name: use for name, use in nodes.items() if not use["before"] == use["after"] == use["final"]},
        "disorder": {"before": before._asdict(), "after": after._asdict()},
        "inUse": in_use,
        "drift": drifts,
        "time": now,
    }


def _ending(use: dict[str, float]) -> dict[str, Any]:
    return {"after": use, "final": use}


def _drift_by_node(cluster: Cluster) -> dict[str, dict[str, int]]:
    """The nodes behind the counts of violations and duplicates."""
    drifts = {name: drift_on(node, cluster) for name, node in cluster.nodes.items()}
    return {name: drift._asdict() for name, drift in drifts.items() if any(drift)}
