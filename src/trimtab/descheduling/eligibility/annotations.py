"""Annotations that count on a pod, its workload or its namespace."""

from collections.abc import Iterator
from typing import NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.objects.deployments import Deployment
from trimtab.objects.meta import Namespace
from trimtab.objects.pod import Pod
from trimtab.objects.workloads import Workload


class Annotation(NamedTuple):
    holder: str  # "it", or the likes of "its Deployment web"
    value: str


def nearest_annotation(pod: Pod, key: str, cluster: Cluster) -> Annotation | None:
    """From the pod, or else its workload, that workload's Deployment, or its namespace.

    Above the pod only the keys in `objects.meta.INHERITED` are kept.
    """
    if key in pod.annotations:
        return Annotation("it", pod.annotations[key])
    for holder in _above(pod, cluster):
        if holder and key in holder.annotations:
            return Annotation(f"its {holder.kind} {holder.name}", holder.annotations[key])
    return None


def _above(pod: Pod, cluster: Cluster) -> Iterator[Workload | Deployment | Namespace | None]:
    yield (workload := cluster.workload_of(pod))
    owner = workload.controller if workload else pod.controller  # a pod released by a surge names its Deployment
    if owner and owner.kind == "Deployment" and owner.api_version in ("", "apps/v1"):
        yield cluster.get("Deployment", f"{pod.namespace}/{owner.name}")
    yield cluster.namespaces.get(pod.namespace)
