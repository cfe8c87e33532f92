"""One pod's decision: what each filter removed, how the best nodes scored, and whom it would preempt."""

from typing import Any

import numpy as np

from trimtab.cluster.state import Cluster
from trimtab.descheduling.workloads import workload_of
from trimtab.objects.pod import Pod
from trimtab.scheduling.decision import Decision
from trimtab.scheduling.engine import Engine
from trimtab.web.documents.cluster import pod_row

_BEST = 10
_NAMED = 12  # nodes named for each reason


def explanation_document(pod: Pod, cluster: Cluster, engine: Engine) -> dict[str, Any]:
    decision, profile = engine.explain(pod, cluster), engine.profile_for(pod)
    preemption = decision.preemption
    return pod_row(pod) | {
        "labels": dict(sorted(pod.labels.items())),
        "workload": workload_of(pod, cluster),
        "scheduler": pod.scheduler_name,
        "doubt": engine.doubt(pod, cluster),
        "heldBack": profile.held_back(pod) if pod.waiting else None,
        "chosen": decision.node,
        "tied": len(decision.best_rows),
        "message": decision.message,
        "nodes": len(cluster.nodes),
        "feasible": int(np.count_nonzero(decision.outcome.feasible)),
        "filters": _filters(decision),
        "weights": {name: weight for name, weight, _ in decision.scoring.parts},
        "best": _best(decision, pod.node_name),
        "preemption": preemption
        and {
            "node": preemption.node,
            "victims": [pod_row(victim) for victim in preemption.victims],
            "budgetViolations": preemption.budget_violations,
        },
    }


def _filters(decision: Decision) -> list[dict[str, Any]]:
    reasons: dict[str, list[dict[str, Any]]] = {}
    for plugin, rejection in decision.outcome.told():
        if names := sorted(decision.names[row] for row in rejection.mask.nonzero()[0].tolist()):
            reason = f"{rejection.reason} ({rejection.detail})" if rejection.detail else rejection.reason
            reasons.setdefault(plugin, []).append({"reason": reason, "count": len(names), "nodes": names[:_NAMED]})
    removed = decision.outcome.removed_by()
    return [{"plugin": plugin, "removed": count, "reasons": reasons[plugin]} for plugin, count in removed.items()]


def _best(decision: Decision, present: str) -> list[dict[str, Any]]:
    """The highest totals, and the pod's present node however it ranks."""
    rows, totals, _ = decision.scoring
    scored = zip((decision.names[row] for row in rows.tolist()), totals.tolist(), strict=True)
    ranked = sorted(scored, key=lambda each: (-each[1], each[0] != decision.node, each[0]))
    return [
        {"node": name, "rank": rank, "total": total, "scores": decision.scores(name)}
        for rank, (name, total) in enumerate(ranked, 1)
        if rank <= _BEST or name == present
    ]
