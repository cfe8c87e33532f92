"""The disruptions that an audit knows of: those on record, and those that Events and pods still show. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.sentinel.disruptions import causes
from trimtab.sentinel.disruptions.actors import CLUSTER_AUTOSCALER, Statement, named, standing
from trimtab.sentinel.disruptions.downtime import down_without, services_down_with, settled
from trimtab.sentinel.disruptions.record import REMEMBERED, Disruption, Downtime, Evidence, Kind, Known
from trimtab.sentinel.observations import Member, Workload, workload_key
from trimtab.sentinel.replacements import SKEW, as_event, last_outage, rounds_of

_OF_ENDED_PODS, _OF_BROKEN_PODS = "RemoveFailedPods", "RemovePodsHavingTooManyRestarts"


class Traces:
    def __init__(self, cluster: Cluster, workloads: Mapping[str, Workload], known: Known, now: datetime) -> None:
        self._cluster, self._workloads, self._known, self._now = cluster, workloads, known, now
        self._found = dict(known.disruptions)

    def read(self, statements: Iterable[Statement], nodes_changed: Mapping[str, datetime]) -> list[Disruption]:
        """Oldest first. `nodes_changed` says when each node last became Ready, or ceased to be."""
        for pod in self._cluster.pods.values():
            if pod.terminating or not pod.ready:
                self._from_pod(pod, nodes_changed.get(pod.node_name))
        by_pod = defaultdict(list)
        for each in statements:
            by_pod[each.uid].append(each)
        stranded = {id.partition("@")[0] for id in self._found if "@" in id}
        for uid, said in by_pod.items():
            self._from_statements(uid, [e for e in standing(said) if e.kind is not Kind.TAINT or uid not in stranded])
        if self._workloads or self._cluster.nodes:  # a dump of Events alone shows nothing as deleted
            self._infer_outages()
            self._found |= {each.id: each for each in settled(self._found.values(), self._cluster, self._now)}
        return sorted(self._found.values(), key=lambda each: (each.time, each.id))

    def _from_pod(self, pod: Pod, node_changed: datetime | None) -> None:
        cluster, changed = self._cluster, causes.ready_changed(pod)
        if pod.uid in self._found or causes.stranding_id(pod) in self._found or causes.goes_with_its_node(pod, cluster):
            return
        is_stranded = pod.phase == "Running" and not pod.ready and causes.is_on_lost_node(pod, cluster)
        if is_stranded and changed and node_changed and changed >= node_changed - SKEW:
            found = causes.stranded(pod, cluster, changed)
        elif (target := causes.target_of(pod)) and (time := target.last_transition_time) and _is_taken(pod, time):
            found = causes.targeted(pod, target, cluster, time)
        else:
            return
        if self._known.was_followed(found.time):
            return
        was_ready = pod.ready or (pod.phase != "Pending" and changed is not None and changed >= found.time - SKEW)
        found = replace(found, was_ready=None if pod.finished else was_ready)
        subjects = down_without(pod, cluster) if found.was_ready else []
        if subjects := [each for each in subjects if not self._is_down(each, found.time)]:
            self._found[found.id] = found.with_outages(map(Downtime, subjects), self._now)
        elif found.time > self._now - REMEMBERED:  # one that has ended may stay for weeks, and is no news
            self._found[found.id] = found

    def _from_statements(self, uid: str, said: Sequence[Statement]) -> None:
        if not said:
            return
        if uid not in self._found:
            best = max(said, key=lambda each: (each.evidence is Evidence.INTERCEPTOR, each.certain, each.time))
            workload = self._workloads.get(workload_key(best.pod))
            name = best.workload or (workload.name if workload else "")
            if self._known.was_followed(best.time) or not self._happened(best, said, name):
                return
            self._found[uid] = Disruption(id=uid, time=best.time, pod=best.pod, workload=name, kind=best.kind)
        self._found[uid] = named(self._found[uid], said)

    def _happened(self, best: Statement, said: Sequence[Statement], workload: str) -> bool:
        if any(each.strategy == _OF_ENDED_PODS for each in said):
            return False
        if best.actor == CLUSTER_AUTOSCALER and "/DaemonSet/" in workload:  # it goes with its node
            return False
        pod = self._cluster.pods.get(best.pod)
        is_gone = bool(self._cluster.pods) and (pod is None or pod.uid != best.uid)
        return is_gone or any(each.certain for each in said)

    def _infer_outages(self) -> None:
        """Of the disruptions that nobody saw, from the times on the pods that came after."""
        unseen, members = defaultdict(list), defaultdict[str, list[Member]](list)
        for each in sorted(self._found.values(), key=lambda each: each.time):
            if not each.witnessed and each.was_ready is not False and each.strategy != _OF_BROKEN_PODS:
                unseen[workload_key(each.pod)].append(each)
        for workload in self._workloads.values():  # during a rollout, a Deployment serves from several ReplicaSets
            members[workload.name] += workload.members
        for key in unseen.keys() & self._workloads.keys():
            self._infer(self._workloads[key], members[self._workloads[key].name], unseen[key])
        for key, since in self._known.inherited.items():
            if key in self._workloads:
                unnamed = Disruption(id=f"{key}@{since.timestamp():.0f}", time=since, pod=f"{key}-?")
                self._blame(next((e for e in unseen[key] if e.time == since), unnamed), self._workloads[key])

    def _infer(self, workload: Workload, members: Sequence[Member], unseen: Sequence[Disruption]) -> None:
        for each in unseen:
            if each.down_seconds is None and any(pod.ready_since and pod.ready_since <= each.time for pod in members):
                self._found[each.id] = each.with_outages((), self._now)
        if workload.service and (last := last_outage(workload, members, rounds_of(map(as_event, unseen)))):
            self._blame(next(each for each in reversed(unseen) if each.time == last.last), workload)

    def _blame(self, cause: Disruption, workload: Workload) -> None:
        if cause.outages or self._is_down(workload.name, cause.time):
            return
        pod = self._cluster.pods.get(workload.a_pod)
        subjects = [workload.name, *(services_down_with(pod, self._cluster) if pod else ())]
        self._found[cause.id] = replace(cause, workload=workload.name).with_outages(map(Downtime, subjects), self._now)

    def _is_down(self, subject: str, time: datetime) -> bool:
        """By another disruption's doing, so that one outage is not told twice."""
        return any(
            outage.subject == subject and each.time <= time + SKEW and (outage.until is None or time <= outage.until)
            for each in self._found.values()
            for outage in each.outages
        )


def _is_taken(pod: Pod, marked: datetime) -> bool:
    """Not one that had ended by itself, as a Job's does."""
    if pod.phase == "Succeeded" and (ended := causes.ready_changed(pod)) and ended < marked:
        return False
    return pod.terminating or pod.finished
