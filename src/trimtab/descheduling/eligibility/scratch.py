"""Local volumes that hold nothing worth keeping, such as those that a service mesh injects."""

from collections.abc import Collection

from trimtab.objects.pod import Pod

SAFE_VOLUMES = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
MESH_VOLUMES = (
    *("istio-envoy", "istio-data", "workload-socket", "credential-socket", "workload-certs"),
    *("linkerd-identity-end-entity", "linkerd-proxy-init-xtables-lock"),
)


def kept_volumes(pod: Pod, scratch: Collection[str] | None) -> list[str]:
    """The emptyDir and hostPath volumes that may hold data. Only the pod's own word vouches for a hostPath."""
    volumes = pod.volumes
    if scratch is None:
        return [*volumes.empty_dirs, *volumes.host_paths]
    safe = {name.strip() for name in pod.annotations.get(SAFE_VOLUMES, "").split(",")} - {""}
    local = (*(name for name in volumes.empty_dirs if name not in scratch), *volumes.host_paths)
    return [name for name in local if name not in safe]
