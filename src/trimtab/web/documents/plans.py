"""A plan, with the disorder before and after it."""

from datetime import datetime
from typing import Any

from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.outcome import apply_plan
from trimtab.descheduling.measures.disorder import measure
from trimtab.descheduling.plan import Plan
from trimtab.scheduling.engine import Engine


def plan_document(plan: Plan, cluster: Cluster, engine: Engine, now: datetime) -> dict[str, Any]:
    """The JSON of `trimtab plan`, but with only the nodes that change. It tries the plan on the cluster."""
    before = after = measure(cluster)
    if plan.moves:
        with cluster.trial():
            apply_plan(plan, cluster, engine, now)
            after = measure(cluster)
    document = plan.to_document()
    return document | {
        "nodes": {name: use for name, use in document["nodes"].items() if use["before"] != use["after"]},
        "disorder": {"before": before._asdict(), "after": after._asdict()},
    }
