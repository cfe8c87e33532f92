"""When an outage begins, by the rules of `harm.availability`, and when it is over."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime, timedelta

from trimtab.cluster.state import Cluster
from trimtab.descheduling.harm.availability import Loss, outages, serves, workload_pods
from trimtab.descheduling.workloads import workload_of
from trimtab.objects.pod import Pod
from trimtab.sentinel.disruptions.causes import ready_changed
from trimtab.sentinel.disruptions.record import Disruption, Downtime

_REPLICATED = ("ReplicaSet", "ReplicationController", "StatefulSet")
# An operator's wishes cannot be read. One that has made no pod for so long is taken to want none.
_OPERATORS_PATIENCE = timedelta(minutes=5)


def down_without(pod: Pod, cluster: Cluster) -> list[str]:
    """The workload and the Services that nothing else serves. A Job, or a pod with no owner, is no service."""
    lost = outages([_as_serving(pod)], cluster)
    is_service = pod.controller is not None and pod.controller.kind != "Job" and not _has_stand_in(pod, cluster)
    losses = (Loss.WORKLOAD, Loss.SERVICE) if is_service else (Loss.SERVICE,)
    return [each.subject for loss in losses for each in lost if each.loss is loss]


def services_down_with(pod: Pod, cluster: Cluster) -> list[str]:
    """Those that have no endpoint while this pod's whole workload has none."""
    own = {each.key for each in workload_pods(pod, cluster)}
    lost = outages([_as_serving(pod)], cluster, lambda each: each.key not in own and serves(each))
    return [each.subject for each in lost if each.loss is Loss.SERVICE]


def _as_serving(pod: Pod) -> Pod:
    return pod.changed(ready=True, deleted=None, phase="Running")


def _has_stand_in(pod: Pod, cluster: Cluster) -> bool:
    """A pod that a surge has released serves on, under the Deployment itself."""
    owner = cluster.workload_of(pod)
    return bool(owner and owner.controller and any(map(serves, cluster.pods_of(owner.controller.uid))))


def served_by(pod: Pod, cluster: Cluster) -> Iterator[str]:
    yield workload_of(pod, cluster)
    yield from (f"{each.namespace}/Service/{each.name}" for each in cluster.services_for(pod))


def settled(disruptions: Iterable[Disruption], cluster: Cluster, now: datetime) -> list[Disruption]:
    """Those that were still down, as they stand now. An end that nobody saw is read from the times on the pods."""
    down = [each for each in disruptions if each.still_down]
    if not down:
        return []
    standing = _Standing({each.pod.partition("/")[0] for each in down}, cluster, now)
    return [each.with_outages((standing.of(outage, each) for outage in each.outages), now) for each in down]


class _Standing:
    def __init__(self, namespaces: Collection[str], cluster: Cluster, now: datetime) -> None:
        self._cluster, self._now = cluster, now
        self._back: dict[str, datetime] = {}
        self._wanted: set[str] = set()
        for pod in cluster.pods.values():
            if pod.namespace in namespaces and not pod.finished:
                self._add(pod)
        for kind in _REPLICATED:
            for each in cluster.all(kind).values():
                if each.replicas and not each.deleted:
                    top = each.controller or each
                    self._wanted.add(f"{each.namespace}/{top.kind}/{top.name}")

    def _add(self, pod: Pod) -> None:
        if self._cluster.workload_of(pod) is None or not pod.terminating:
            self._wanted.add(workload_of(pod, self._cluster))
        if serves(pod):
            since = ready_changed(pod) or pod.created or self._now
            for subject in served_by(pod, self._cluster):
                self._back[subject] = min(since, self._back.get(subject, since))

    def of(self, outage: Downtime, cause: Disruption) -> Downtime:
        if outage.until:
            return outage
        namespace, kind, name = outage.subject.split("/", 2)
        if back := self._back.get(outage.subject):
            # A pod that was Ready long before has been given the Service's labels since, nobody knows when.
            return Downtime(outage.subject, self._now if kind == "Service" and self._joined(back, cause) else back)
        is_deleted = kind == "Service" and not self._cluster.get(kind, f"{namespace}/{name}")
        return Downtime(outage.subject, self._now, True) if is_deleted or not self._is_wanted(cause) else outage

    def _joined(self, ready_since: datetime, cause: Disruption) -> bool:
        return cause.witnessed and ready_since < cause.time.replace(microsecond=0)

    def _is_wanted(self, cause: Disruption) -> bool:
        kind = cause.workload.split("/")[1]
        if cause.workload in self._wanted or kind == "Pod":
            return True
        return kind not in (*_REPLICATED, "Deployment") and self._now < cause.time + _OPERATORS_PATIENCE
