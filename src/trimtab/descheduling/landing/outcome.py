"""The cluster as a plan would leave it."""

from datetime import datetime

from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.prediction import Forecast
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Plan
from trimtab.descheduling.workloads import frees_room
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine


def apply_plan(plan: Plan, cluster: Cluster, engine: Engine, now: datetime) -> dict[str, Pod]:
    """Changes the cluster that the plan was made for, and returns each evicted pod's replacement.

    A replacement goes where the plan says, or else where the engine puts it; one with no `node_name` is Pending.
    Every pod that gets a node becomes Ready, unless the pod that it replaces was not.
    """
    forecast, new_keys = Forecast(cluster, engine, now, PlanOptions()), {}
    waiting, ailing = list(cluster.waiting), set()
    forecast.pending.place_all()
    for move in plan.moves:
        old = cluster.pods.get(move.pod)
        if old is None or old.uid != move.uid or not (old.finished or frees_room(old, cluster)):
            continue
        forecast.delete(old)
        if move.replaced:
            new = renew(old, cluster, now)
            new_keys[old.key] = new.key
            if not old.ready:
                ailing.add(new.key)
            if move.to:
                forecast.settle(new, move.to)
            else:
                forecast.pending.place(new)
    for pod in filter(None, map(cluster.pods.get, [*waiting, *new_keys.values()])):
        if pod.node_name:
            cluster.put(pod.changed(phase="Running", ready=pod.key not in ailing, started=now))
    return {old_key: cluster.pods[key] for old_key, key in new_keys.items()}
