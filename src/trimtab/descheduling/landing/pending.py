"""Pods that are already waiting have the first claim on room, also on the room that a move frees."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import datetime

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.budgets import spend_budget
from trimtab.descheduling.landing.replacement import likeness, renew
from trimtab.descheduling.measures.nodes import suitable
from trimtab.descheduling.workloads import return_of
from trimtab.objects.pod import Pod
from trimtab.scheduling.devices.extended import countable
from trimtab.scheduling.engine import Engine, Placement


class PendingPods:
    def __init__(self, cluster: Cluster, engine: Engine, now: datetime, doubt: Callable[[Pod], str | None]) -> None:
        self._cluster, self._engine, self._now, self._doubt = cluster, engine, now, doubt
        # Pods that are alike are tried only until the first fails. An entry may be out of date: trials get undone.
        self._stuck: defaultdict[Hashable, list[str]] = defaultdict(list)

    def place_all(self) -> list[Placement]:
        """Places those that fit, and then the replacements of any pods that they preempt, whose budgets are spent."""
        cluster, placed = self._cluster, []
        for pod in self._engine.queue(cluster):
            # A guess may hold room, but must not free any: moves would count on victims that never leave.
            placement = self._engine.place_one(pod, cluster, preempt=not self._doubt(pod))
            if placement.node:
                placed.append(placement)
            else:
                self.leave(placement.pod)
        for victim in (victim for placement in placed for victim in placement.victims if not victim.terminating):
            spend_budget(victim, cluster)
            if return_of(victim, cluster).is_scheduled:
                self.place(renew(victim, cluster, self._now))
        return placed

    def place(self, pod: Pod) -> str | None:
        node = self._engine.place_one(pod, self._cluster, preempt=False).node
        if not node:
            self.leave(pod)
        return node

    def leave(self, pod: Pod) -> None:
        self._cluster.put(pod)
        self._stuck[likeness(pod)].append(pod.key)

    def admit(self, node: str) -> list[str]:
        """Places the stuck pods that fit now that a pod has left this node, and returns their names."""
        cluster, admitted = self._cluster, []
        for keys in self._stuck.values():
            for pod in filter(None, map(cluster.waiting.get, keys)):
                if not (self._might_fit(pod, node) and self._engine.place_one(pod, cluster, preempt=False).node):
                    break
                admitted.append(pod.key)
        return admitted

    def _might_fit(self, pod: Pod, node: str) -> bool:
        cluster, columns = self._cluster, self._cluster.columns
        row = columns.row_of[node]
        for resource, amount in pod.requests.wanted.items():
            most = countable(resource, cluster, self._engine.version)[row]
            if amount and columns.requested[resource][row] + amount > most:
                return False
        return bool(suitable(pod, self._cluster)[row])


def fits_without(waiting: Pod, node: str, leaving: Iterable[str], cluster: Cluster, engine: Engine) -> bool:
    """Whether the pod passes every filter on the node, once these pods and the terminating ones have gone."""
    with cluster.trial():
        for key in [*leaving, *(pod.key for pod in cluster.pods_on(node) if pod.terminating)]:
            cluster.remove("Pod", key)
        return fits_on(waiting, node, cluster, engine)


def fits_on(new: Pod, node: str, cluster: Cluster, engine: Engine) -> bool:
    """Whether a pod that holds no room passes every filter on the node, in the cluster as it is."""
    feasible = engine.profile_for(new).filters.judge(new, cluster).feasible
    return node in cluster.nodes and bool(feasible[cluster.columns.row_of[node]])
