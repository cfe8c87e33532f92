"""A cluster from files, and what its dump is missing."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from trimtab.cluster.state import Cluster
from trimtab.errors import InputError
from trimtab.objects.decoder import Decoder
from trimtab.objects.dump import read_dumps
from trimtab.objects.kinds import KINDS, KUBECTL_DUMP, Kind, KubeObject
from trimtab.objects.pod import Pod

_NAMED_FILES = 3
_ALWAYS_THERE = frozenset({"Namespace", "Service", "PriorityClass"})


def load_dumps(
    paths: Sequence[str], extra_kinds: Iterable[Kind] = (), warn: Callable[[str], None] = lambda _: None
) -> Cluster:
    foreign: list[str] = []
    times: list[datetime] = []
    cluster = build_cluster(read_dumps(paths, Decoder(extra_kinds), foreign.append, times.append))
    cluster.taken_at = max(times, default=None)
    if foreign:
        warn(skipped_files(foreign))
    if not cluster.nodes:
        raise InputError(f"{', '.join(paths)}: there are no Nodes in it. Make a dump with:\n  {KUBECTL_DUMP}")
    return cluster


def skipped_files(foreign: Sequence[str]) -> str:
    names = ", ".join(foreign[:_NAMED_FILES]) + (", ..." if foreign[_NAMED_FILES:] else "")
    return f"Skipped {len(foreign):,} file{'s' if foreign[1:] else ''} with nothing that trimtab reads: {names}"


def build_cluster(objects: Iterable[KubeObject]) -> Cluster:
    """Also does what admission would for manifests that never met an API server: it resolves priority classes."""
    with collector_paused():
        cluster = Cluster(objects)
    for pod in [pod for pod in cluster.pods.values() if pod.unresolved_priority_class]:
        if found := cluster.priority_classes.get(pod.unresolved_priority_class):
            preempts = pod.preempts and found.preempts
            cluster.put(pod.changed(priority=found.value, preempts=preempts, unresolved_priority_class=""))
    return cluster


@contextmanager
def collector_paused() -> Iterator[None]:
    """Loading makes no cycles, and the collector's passes over the growing state would only slow it down."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def dump_warnings(cluster: Cluster) -> list[str]:
    """The signs that a dump is only a part of its cluster. A snapshot is whole: what it lacks, the cluster lacked."""
    if cluster.taken_at:
        return []
    signs = [sign for sign in (_missing_kinds(cluster), _empty_nodes(cluster)) if sign]
    return [f"{' '.join(signs)} For exact results, make it with:\n  {KUBECTL_DUMP}"] if signs else []


def _empty_nodes(cluster: Cluster) -> str | None:
    """`kubectl cluster-info dump` takes two namespaces, whose DaemonSets still reach every node."""
    used = {
        pod.node_name for pod in cluster.pods.values() if not any(o.kind in ("DaemonSet", "Node") for o in pod.owners)
    }
    empty = len(cluster.nodes.keys() - used)
    if not cluster.pods or 2 * empty <= len(cluster.nodes):
        return None
    return (
        f"In the dump, {empty:,} of {len(cluster.nodes):,} nodes hold no pod, DaemonSets aside. "
        "If it leaves out namespaces, the room of those pods looks free."
    )


def _missing_kinds(cluster: Cluster) -> str | None:
    absent = {kind for kind in KINDS if not cluster.all(kind)}
    needed = {kind: why for pod in cluster.pods.values() for kind, why in _needs(pod, cluster) if kind in absent}
    if not cluster.pods:
        needed["Pod"] = "there is nothing to place or move"
    elif "PodDisruptionBudget" in absent and absent & _ALWAYS_THERE and any(p.owners for p in cluster.pods.values()):
        # A cluster may have no budgets. Only a dump with the kinds that every cluster has is believed on that.
        needed["PodDisruptionBudget"] = "any budgets are unknown"
        if "Service" in absent:
            needed["Service"] = "default spreading reads them"
    listed = "; ".join(f"{KINDS[kind].plural} ({needed[kind]})" for kind in KINDS if kind in needed)
    return f"The dump has no {listed}." if needed else None


def _needs(pod: Pod, cluster: Cluster) -> Iterator[tuple[str, str]]:
    for owner in pod.owners:
        if owner.kind in KINDS and owner.kind not in ("Node", "Pod"):
            yield owner.kind, "they own pods"
    for key in pod.claim_keys:
        yield "PersistentVolumeClaim", "pods use them"
        if claim := cluster.claims.get(key):
            if claim.volume:
                yield "PersistentVolume", "claims are bound to them"
            elif claim.storage_class:
                yield "StorageClass", "unbound claims name them"
    if any(term.namespace_selector and term.namespace_selector.requirements for term in pod.affinity.terms):
        yield "Namespace", "pod affinity selects them by label"
    if pod.unresolved_priority_class:
        yield "PriorityClass", "pods name them"
