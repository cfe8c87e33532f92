"""How many replicas of each HorizontalPodAutoscaler's maximum would fit, if it alone scaled up."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np
from msgspec.structs import replace

from trimtab.analysis.report.record import Headroom
from trimtab.analysis.report.room import is_plain
from trimtab.analysis.simulation.controllers import another
from trimtab.analysis.simulation.nodes import add_copy
from trimtab.cluster.state import Cluster
from trimtab.descheduling.harm.quotas import quota_room
from trimtab.descheduling.measures.nodes import names_in, ready_nodes, suitable
from trimtab.descheduling.workloads import is_released, workload_of
from trimtab.objects.autoscalers import HorizontalPodAutoscaler
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine

_MOST_PLACED = 500  # one by one, for one autoscaler
_NODES_TRIED = 6


def headroom(cluster: Cluster, engine: Engine, now: datetime) -> Iterator[Headroom]:
    """A target with no pod is left out, since nothing shows what its next one would be."""
    autoscalers: list[HorizontalPodAutoscaler] = [e for _, e in sorted(cluster.all("HorizontalPodAutoscaler").items())]
    owned = defaultdict[str, list[Pod]](list)
    for pod in cluster.pods.values() if autoscalers else ():
        if not (pod.terminating or pod.finished or is_released(pod)):
            owned[workload_of(pod, cluster)].append(pod)
    for autoscaler in autoscalers:
        if pods := owned.get(autoscaler.target):
            with cluster.trial():
                found = _scale_up(autoscaler, pods, cluster, engine, now)
            yield found


def _scale_up(
    autoscaler: HorizontalPodAutoscaler, pods: Sequence[Pod], cluster: Cluster, engine: Engine, now: datetime
) -> Headroom:
    model, most = max(pods, key=lambda pod: (pod.created or now, pod.key)), autoscaler.max_replicas
    bound = sum(bool(pod.node_name) for pod in pods)
    found = Headroom(autoscaler.key, autoscaler.target, bound, most, most)
    quota = quota_room(model, cluster)
    admitted = min(most, len(pods) + quota.pods) if quota else most
    new = another(model, f"{model.name}-more", cluster, now)
    if is_plain(new, cluster, engine):
        fit = bound + _slots(new, cluster, engine)
    else:
        fit = bound + _one_by_one(model, min(admitted - bound, _MOST_PLACED), cluster, engine, now)
        if fit == bound + _MOST_PLACED < admitted:
            return replace(found, fit=fit, limit="unchecked", detail="no more were tried")
    if fit < admitted:
        like = _node_to_copy(new, cluster, engine)
        capped = f"; and {quota.reason}, so it admits {admitted:,}" if quota and admitted < most else ""
        detail = "no node has room for more" if like else "no node has room for more, nor would a new one"
        return replace(found, fit=fit, limit="nodes", detail=detail + capped, new_node=like)
    return replace(found, fit=admitted, limit="quota", detail=quota.reason) if quota and admitted < most else found


def _slots(pod: Pod, cluster: Cluster, engine: Engine) -> int:
    columns = cluster.columns
    rows = (engine.profile_for(pod).filters.judge(pod, cluster).feasible & ready_nodes(cluster)).nonzero()[0]
    wanted = ((name, amount) for name, amount in pod.requests.wanted.items() if amount)
    each = [(columns.allocatable[name][rows] - columns.requested[name][rows]) // amount for name, amount in wanted]
    return int(np.min(each, axis=0).clip(1).sum())


def _one_by_one(model: Pod, most: int, cluster: Cluster, engine: Engine, now: datetime) -> int:
    for number in range(most):
        pod = another(model, f"{model.name}-more-{number}", cluster, now)
        if not engine.place_one(pod, cluster, preempt=False).node:
            return number
    return max(0, most)


def _node_to_copy(pod: Pod, cluster: Cluster, engine: Engine) -> str | None:
    """The largest of each zone are tried."""
    columns, models = cluster.columns, dict[str | None, str]()
    large = suitable(pod, cluster)
    for name, amount in pod.requests.wanted.items():
        large &= columns.allocatable[name] >= amount
    for name in sorted(names_in(large, cluster), key=lambda name: -cluster.nodes[name].allocatable.get("cpu", 0)):
        models.setdefault(cluster.nodes[name].zone, name)
    for name in list(models.values())[:_NODES_TRIED]:
        with cluster.trial():
            new = add_copy(cluster.nodes[name], cluster)
            if engine.profile_for(pod).filters.judge(pod, cluster).feasible[columns.row_of[new]]:
                return name
    return None
