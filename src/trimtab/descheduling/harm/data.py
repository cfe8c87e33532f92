"""What a pod loses when it goes: its emptyDirs, what it has written to a hostPath, and unfinished work."""

import posixpath
from collections.abc import Collection
from pathlib import PurePosixPath

from trimtab.objects.pod import Pod
from trimtab.objects.podspec.volumes import HostPath

SAFE_VOLUMES = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
MESH_VOLUMES = (
    *("istio-envoy", "istio-data", "workload-socket", "credential-socket", "workload-certs"),
    *("linkerd-identity-end-entity", "linkerd-proxy-init-xtables-lock"),
)

_SPECIAL_FILES = ("Socket", "CharDevice", "BlockDevice")
# These are the node's own, but a directory below one, such as /tmp/db or /usr/local/mysql, may be a pod's.
_SYSTEM_ROOTS = ("/", "/tmp", "/usr")
_SYSTEM_TREES = (
    *("/bin", "/boot", "/dev", "/etc", "/lib", "/lib64", "/proc", "/run", "/sbin", "/sys", "/var/log", "/var/run"),
    *("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/local/bin", "/usr/sbin", "/usr/src"),
    *("/usr/share/ca-certificates", "/usr/share/zoneinfo", "/home/kubernetes/bin", "/opt/cni", "/var/lib/cni"),
    *("/var/lib/containerd", "/var/lib/containers", "/var/lib/docker", "/var/lib/kubelet"),
)
_DATA_IN_SYSTEM_TREES = ("/run/desktop/mnt", "/run/media", "/var/lib/docker/volumes")


def loses_data(pod: Pod, to: str | None, scratch: Collection[str]) -> bool:
    """If its replacement runs on that node."""
    return not pod.finished and bool(lost_empty_dirs(pod, scratch) or (to != pod.node_name and left_host_paths(pod)))


def loses_work(pod: Pod) -> bool:
    """A Job that does not count the disruption as a failure starts over all the same."""
    return pod.phase == "Running" and (pod.runs_once or any(owner.kind == "Job" for owner in pod.owners))


def lost_empty_dirs(pod: Pod, scratch: Collection[str] = MESH_VOLUMES) -> list[str]:
    """By name. `scratch` names those that hold nothing worth keeping, such as a service mesh's."""
    return [name for name in pod.volumes.empty_dirs if name not in scratch and name not in _vouched_for(pod)]


def left_host_paths(pod: Pod) -> list[str]:
    """The paths of the data that stays behind if the pod's replacement runs on another node."""
    written = pod.volumes.written_paths
    return sorted({each.path for each in written if _holds_data(each) and each.volume not in _vouched_for(pod)})


def kept_volumes(pod: Pod, scratch: Collection[str] | None) -> list[str]:
    """The volumes that PodsWithLocalStorage keeps a pod for. As upstream has it, any hostPath is one."""
    volumes = pod.volumes
    if scratch is None:
        return [*volumes.empty_dirs, *volumes.host_paths]
    return [*lost_empty_dirs(pod, scratch), *(name for name in volumes.host_paths if name not in _vouched_for(pod))]


def _vouched_for(pod: Pod) -> set[str]:
    return {name.strip() for name in pod.annotations.get(SAFE_VOLUMES, "").split(",")} - {""}


def _holds_data(host: HostPath) -> bool:
    path = PurePosixPath(posixpath.normpath("/" + host.path.lstrip("/")))
    if host.type in _SPECIAL_FILES or (not host.type and path.suffix in (".sock", ".socket")):
        return False
    if any(map(path.is_relative_to, _DATA_IN_SYSTEM_TREES)):
        return True
    return not (str(path) in _SYSTEM_ROOTS or any(map(path.is_relative_to, _SYSTEM_TREES)))
