"""Stand-ins for the controllers, the scheduler and the kubelets."""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.workloads import return_of
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine


def schedule(pods: Iterable[Pod], cluster: Cluster, engine: Engine, now: datetime) -> None:
    """Gives each waiting pod its turn. Those that it binds are Ready at once, and their victims are replaced."""
    queue = list(pods)
    for pod in queue:  # ends, since a victim's replacement can only preempt pods of a still lower priority
        if pod.key in cluster.waiting:
            placement = engine.place_one(pod, cluster)
            if placement.node:
                cluster.put(cluster.pods[pod.key].changed(phase="Running", ready=True, started=now))
            queue += filter(None, [replace_pod(victim, cluster, now) for victim in placement.victims])


def settle(cluster: Cluster, engine: Engine, now: datetime) -> None:
    schedule(engine.queue(cluster), cluster, engine, now)


def replace_pod(pod: Pod, cluster: Cluster, now: datetime) -> Pod | None:
    """Removes a pod, and gives the Pending one that its controller makes, if it makes one for a scheduler."""
    cluster.remove("Pod", pod.key)
    if pod.terminating or not return_of(pod, cluster).is_scheduled:
        return None
    new = renew(pod, cluster, now)
    cluster.put(new)
    return new


def another(model: Pod, name: str, cluster: Cluster, now: datetime) -> Pod:
    """A further replica. A claim that is named after the model, as a StatefulSet's are, gets a new one of its own."""
    claims = []
    for own in model.volumes.claims:
        claims.append(own.removesuffix(model.name) + name if own.endswith(f"-{model.name}") else own)
        key, claim = f"{model.namespace}/{claims[-1]}", cluster.claims.get(f"{model.namespace}/{own}")
        if claim and key not in cluster.claims:
            storage_class = cluster.storage_classes.get(claim.storage_class)
            if storage_class and storage_class.waits_for_consumer:
                claim = replace(claim, volume="", bound=False, selected_node="", phase="Pending")
            cluster.put(replace(claim, key=key, uid=key))
    return renew(model, cluster, now, name).changed(volumes=replace(model.volumes, claims=tuple(claims)))
