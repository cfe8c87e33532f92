"""What a pod may ask for that the engine does not follow, or that rests on a feature gate which it cannot see."""

from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.scheduling.versions import Version

_GANG = "it belongs to a gang ({}), whose pods are placed together or not at all"
_UNMODELLED = {
    "spec.workloadRef": _GANG,
    "spec.schedulingGroup": _GANG,
    "spec.evictionResponders": "it has eviction responders ({}), which trimtab does not ask",
}


def unmodelled(pod: Pod) -> str | None:
    """Why trimtab neither binds the pod nor vouches for evicting it, if so."""
    for field in pod.unmodelled:
        return _UNMODELLED.get(field, "it has {}, which trimtab does not model").format(field)
    return None


def unchecked_features(pod: Pod, version: Version) -> str | None:
    if pod.containers.features and not version.checks_declared_features:
        needed = ", ".join(sorted(pod.containers.features))
        return f"it needs a node with {needed}, which kube-scheduler {version} checks only behind a feature gate"
    return None


def compared_taint(pod: Pod, cluster: Cluster, version: Version) -> str | None:
    """The engine honours `Gt` and `Lt`, since the API server has accepted them. kube-scheduler has its own gate."""
    plain = [each for each in pod.tolerations if not each.compares]
    if len(plain) == len(pod.tolerations) or version.compares_tolerations:
        return None
    others = (taint for taints in cluster.node_labels.tainted() for taint in taints if not taint.tolerated_by(plain))
    if at_stake := [str(taint) for taint in others if taint.tolerated_by(pod.tolerations)]:
        return f"it tolerates {min(at_stake)} by Gt or Lt, which kube-scheduler honours only behind a feature gate"
    return None
