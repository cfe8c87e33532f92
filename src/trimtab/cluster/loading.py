"""A cluster from files, and what its dump is missing."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from trimtab.cluster.state import Cluster
from trimtab.errors import InputError
from trimtab.objects.decoder import Decoder
from trimtab.objects.dump import read_dumps
from trimtab.objects.kinds import KINDS, KUBECTL_DUMP, Kind, KubeObject
from trimtab.objects.pod import Pod


def load_dumps(paths: Sequence[str], extra_kinds: Iterable[Kind] = ()) -> Cluster:
    cluster = build_cluster(read_dumps(paths, Decoder(extra_kinds)))
    if not cluster.nodes:
        raise InputError(f"{', '.join(paths)}: there are no Nodes in it. Make a dump with:\n  {KUBECTL_DUMP}")
    return cluster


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
    """Says which kinds a dump lacks although its pods show that they matter."""
    absent = {kind for kind in KINDS if not cluster.all(kind)}
    needed = {kind: why for pod in cluster.pods.values() for kind, why in _needs(pod, cluster) if kind in absent}
    if not cluster.pods:
        needed["Pod"] = "there is nothing to place or move"
    elif {"Service", "PodDisruptionBudget", "Namespace"} <= absent and any(p.owners for p in cluster.pods.values()):
        # A cluster may have no budgets, but a full dump always has Namespaces and the `kubernetes` Service.
        needed["Service"] = "default spreading reads them"
        needed["PodDisruptionBudget"] = "any budgets are unknown"
    if not needed:
        return []
    listed = "; ".join(f"{KINDS[kind].plural} ({needed[kind]})" for kind in KINDS if kind in needed)
    return [f"The dump has no {listed}. For exact results, make it with:\n  {KUBECTL_DUMP}"]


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
