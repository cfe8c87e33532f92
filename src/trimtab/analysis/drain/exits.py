"""The pods that are terminating already. No move concerns them, but whoever turns the node off must know."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from trimtab.analysis.drain.answer import Obstacle, Stuck
from trimtab.analysis.drain.policies import Emptied
from trimtab.cluster.state import Cluster
from trimtab.descheduling.wording import duration
from trimtab.descheduling.workloads import workload_of
from trimtab.objects.pod import Pod

_SOON = timedelta(minutes=5)


def terminating(emptied: Emptied, cluster: Cluster) -> Iterator[tuple[Pod, datetime]]:
    """Those that still run, each with the end of its grace period."""
    for node in emptied.nodes:
        yield from ((pod, pod.deleted) for pod in cluster.pods_on(node) if pod.deleted and emptied.selects(pod))


def overdue(emptied: Emptied, cluster: Cluster, now: datetime) -> Iterator[Stuck]:
    for pod, due in terminating(emptied, cluster):
        if now > due + _SOON:
            why = f"it should have stopped {duration(now - due)} ago; look at its finalizers and its node's kubelet"
            yield Stuck(pod.key, pod.node_name, workload_of(pod, cluster), "Terminating", Obstacle.TERMINATING, why)


def slow_exits(emptied: Emptied, cluster: Cluster, now: datetime) -> Iterator[str]:
    nodes = set(emptied.nodes)
    for pod in cluster.pods.values():
        if not ((due := pod.deleted) and pod.node_name in nodes and emptied.selects(pod)):
            continue
        if pod.finished and now > due + _SOON:
            yield f"{pod.key} has stopped, but has been terminating for {duration(now - due)}; see its finalizers"
        elif not pod.finished and due > now + _SOON:
            yield f"{pod.key} is terminating, and the drain may wait {duration(due - now)} for its grace period"
