"""The pod that a controller will make in place of an evicted one."""

from collections.abc import Hashable
from datetime import datetime
from hashlib import blake2b

import msgspec

from trimtab.cluster.state import Cluster
from trimtab.descheduling.harm.availability import without_added_labels
from trimtab.objects.pod import Pod

_ORDINAL_LABELS = (
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-completion-index",
)
_BLANK = dict.fromkeys(
    ("key", "uid", "resource_version", "labels", "annotations", "created", "started", "packed_status", "renewals")
)


def renew(pod: Pod, cluster: Cluster, now: datetime, name: str = "") -> Pod:
    """The replacement: the running pod, with whatever more its controller's template asks for.

    Adds the claims of its ephemeral volumes to the cluster, but not the pod.
    """
    name, uid = _identity(pod, name)
    new = without_added_labels(pod.renewed(name, uid, now), pod, cluster)
    if (workload := cluster.workload_of(pod)) and workload.template:
        new = workload.template.applied_to(new)
    for volume in pod.volumes.ephemeral:
        if claim := cluster.claims.get(f"{pod.key}-{volume}"):
            claim = msgspec.structs.replace(claim, key=f"{new.key}-{volume}", owner_uid=uid)
            storage_class = cluster.storage_classes.get(claim.storage_class)
            # A class that binds at once picks a place that nobody can know; the old volume's is the best guess.
            if storage_class and storage_class.waits_for_consumer:
                claim = msgspec.structs.replace(claim, volume="", bound=False, selected_node="", phase="Pending")
            cluster.put(claim)
    return new


def replacement_of(pod: Pod, cluster: Cluster) -> Pod | None:
    """What `renew` made of the pod, once that is in the cluster."""
    name, uid = _identity(pod)
    found = cluster.pods.get(f"{pod.namespace}/{name}")
    return found if found and found.uid == uid else None


def _identity(pod: Pod, name: str = "") -> tuple[str, str]:
    uid = blake2b(f"{pod.key}/{pod.uid}{name}".encode(), digest_size=16).hexdigest()
    keeps_name = pod.controller is not None and pod.controller.kind == "StatefulSet"
    return name or (pod.name if keeps_name else f"{pod.name.rpartition('-')[0] or pod.name}-{uid[:10]}"), uid


def likeness(pod: Pod) -> Hashable:
    """Equal for pods of one owner that a scheduler cannot tell apart, so that trying one is trying them all.

    It blanks what does not matter, so a field that is added to Pod counts.
    """
    labels = frozenset(label for label in pod.labels.items() if label[0] not in _ORDINAL_LABELS)
    claims = tuple(each._replace(claim=None) if each.template else each for each in pod.resource_claims)
    return pod.controller or pod.key, labels, pod.claim_keys, pod.changed(**_BLANK, resource_claims=claims)
