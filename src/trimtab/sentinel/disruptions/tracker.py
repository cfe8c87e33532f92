"""Sees disruptions happen, in the changes to a cluster. No clock, no I/O."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec.structs import replace

from trimtab.cluster.state import Cluster
from trimtab.descheduling.harm.availability import serves
from trimtab.objects.kinds import KubeObject
from trimtab.objects.node import Node
from trimtab.objects.pod import Pod
from trimtab.sentinel.disruptions import causes
from trimtab.sentinel.disruptions.actors import BEARS_FOR, Statement, named
from trimtab.sentinel.disruptions.downtime import down_without, served_by, settled
from trimtab.sentinel.disruptions.record import Disruption, Downtime, Kind

_EXPLAINED_WITHIN = timedelta(minutes=2)


class Tracker:
    """A pod can stop serving before anything says why: pods, nodes and Events come on separate watches, and a kubelet
    marks a pod only once it has ended. So each that stops is a suspect for a while, and its outages are timed.
    """

    def __init__(self, cluster: Cluster, known: Iterable[Disruption] = ()) -> None:
        self.disruptions: dict[str, Disruption] = {}
        self.unsaved: set[str] = set()
        self._cluster = cluster
        self._suspects: dict[str, Disruption] = {}  # by the pod's UID, like the statements
        self._statements: defaultdict[str, list[Statement]] = defaultdict(list)
        self._down: defaultdict[str, set[str]] = defaultdict(set)  # by subject, the ids that wait for it
        for each in known:
            self._keep(each)
        self.unsaved.clear()

    def changed(self, old: KubeObject | None, new: KubeObject | None, now: datetime, late: bool = False) -> None:
        """`late` is for a change that may have been made a while ago. The times on the pod are then the better ones."""
        if isinstance(new, Node) and not new.ready:
            for pod in self._cluster.pods_on(new.name):
                self._strand(pod)
        if isinstance(new, Pod) and serves(new):
            self._serving(new, (late and causes.ready_changed(new)) or now)
        elif isinstance(old, Pod) and not (old.terminating or old.finished):
            self._failing(old, new if isinstance(new, Pod) else None, now, late)

    def heard(self, statement: Statement) -> None:
        uid = statement.uid
        if statement not in self._statements[uid]:
            self._statements[uid].append(statement)
        if known := self.disruptions.get(uid):
            self._keep(named(known, self._statements[uid]))
        else:
            self._believe(uid)

    def review(self, now: datetime, forget_before: datetime) -> None:
        """Ends the outages that no change to a pod has ended, and bounds the memory."""
        for each in settled(self.disruptions.values(), self._cluster, now):
            self._keep(each)
        self.disruptions = {
            id: each
            for id, each in self.disruptions.items()
            if id in self.unsaved or (each.ended or now) >= forget_before
        }
        self._suspects = {uid: each for uid, each in self._suspects.items() if each.time > now - _EXPLAINED_WITHIN}
        for uid in [uid for uid, said in self._statements.items() if all(e.time < now - BEARS_FOR for e in said)]:
            del self._statements[uid]
        self._down.clear()
        for each in (*self.disruptions.values(), *self._suspects.values()):
            self._await_end(each)

    def _serving(self, pod: Pod, time: datetime) -> None:
        self._suspects.pop(pod.uid, None)
        for subject in served_by(pod, self._cluster) if self._down else ():
            for id in self._down.pop(subject, ()):
                if known := self.disruptions.get(id):
                    self._keep(_back(known, subject, time))
                if suspect := self._suspects.get(id):
                    self._suspects[id] = _back(suspect, subject, time)

    def _failing(self, old: Pod, new: Pod | None, now: datetime, late: bool) -> None:
        pod, leaves = new or old, new is None or new.terminating or new.finished
        if not (leaves or serves(old)) or causes.goes_with_its_node(pod, self._cluster):
            return
        if not serves(old) and causes.stranding_id(old) in self.disruptions:
            return
        target, earlier = causes.target_of(pod) if leaves else None, self._suspects.pop(pod.uid, None)
        stamp = target.last_transition_time if target else None if leaves else causes.ready_changed(pod)
        time = (late and stamp) or now
        if target is None:
            if not pod.finished:
                self._suspect(self._timed(causes.unexplained(pod, self._cluster, time), old, now), pod)
            return
        found = causes.targeted(pod, target, self._cluster, time)
        if earlier and (found.kind is Kind.LOST_NODE or target.reason == "TerminationByKubelet"):
            self._record(_timed_like(found, earlier), pod.uid)
        else:
            self._record(self._timed(found, old, now), pod.uid)

    def _timed(self, found: Disruption, old: Pod, now: datetime) -> Disruption:
        """Taking a pod that did not serve brings nothing down."""
        subjects = down_without(old, self._cluster) if serves(old) else []
        return replace(found, witnessed=True, was_ready=serves(old)).with_outages(map(Downtime, subjects), now)

    def _suspect(self, suspect: Disruption, pod: Pod) -> None:
        self._suspects[pod.uid] = suspect
        self._await_end(suspect)
        self._believe(pod.uid)
        if (present := self._cluster.pods.get(pod.key)) and causes.is_on_lost_node(pod, self._cluster):
            self._strand(present)

    def _strand(self, pod: Pod) -> None:
        if pod.terminating or pod.ready or causes.goes_with_its_node(pod, self._cluster):
            return
        if suspect := self._suspects.pop(pod.uid, None):
            self._keep(_timed_like(causes.stranded(pod, self._cluster, suspect.time), suspect))

    def _believe(self, uid: str) -> None:
        """No mark is seen on a pod that Karpenter deletes at its node's deadline, or that goes between two lists."""
        said = next((each for each in self._statements.get(uid, ()) if each.certain), None)
        if said is None or (suspect := self._suspects.get(uid)) is None:
            return
        pod = self._cluster.pods.get(suspect.pod)
        if pod is None or pod.uid != uid or pod.terminating:
            self._record(replace(self._suspects.pop(uid), kind=said.kind), uid)

    def _record(self, found: Disruption, uid: str) -> None:
        self._keep(named(found, self._statements.get(uid, ())))

    def _keep(self, found: Disruption) -> None:
        if self.disruptions.get(found.id) != found:
            self.disruptions[found.id] = found
            self.unsaved.add(found.id)
            self._await_end(found)

    def _await_end(self, found: Disruption) -> None:
        for outage in found.outages:
            if outage.until is None:
                self._down[outage.subject].add(found.id)


def _timed_like(found: Disruption, suspect: Disruption) -> Disruption:
    timing = "time", "outages", "down_seconds", "still_down", "was_ready", "witnessed"
    return replace(found, **{name: getattr(suspect, name) for name in timing})


def _back(found: Disruption, subject: str, time: datetime) -> Disruption:
    ended = (Downtime(subject, time) if each == Downtime(subject) else each for each in found.outages)
    return found.with_outages(ended, time)
