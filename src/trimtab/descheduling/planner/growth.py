"""A move must not leave a workload unable to place another replica.

Hard spread constraints can do that with room to spare: if the emptiest zone holds none of the emptiest nodes, the zone
constraint and the hostname constraint rule out every node between them.
"""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property

import numpy as np

from trimtab.cluster.selector_index import SelectorIndex
from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Goal, Rank, Worth
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.measures.nodes import suitable
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.workloads import is_daemon, is_released, workload_of
from trimtab.objects.meta import FrozenMap
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.volumes import NO_VOLUMES
from trimtab.scheduling.engine import Engine

_SPREAD = "PodTopologySpread"


class _Watched:
    """A pod of each workload that has a hard spread constraint."""

    def __init__(self, cluster: Cluster, engine: Engine) -> None:
        by_owner: dict[str, Pod] = {}
        arguments = (profile.args.get(_SPREAD) for profile in engine.config.profiles)
        defaults = any(getattr(args, "default_constraints", ()) for args in arguments)
        for pod in cluster.pods.values():
            owner = pod.controller if (pod.spread or defaults) and not (pod.terminating or pod.finished) else None
            if owner and not is_released(pod) and pod.key <= by_owner.get(owner.uid, pod).key:
                by_owner[owner.uid] = pod
        self.pods: dict[str, Pod] = {}
        self.counting: SelectorIndex[tuple[str, int]] = SelectorIndex()
        self.by_size: dict[FrozenMap[int], list[str]] = {}
        for pod in by_owner.values():
            if not is_daemon(pod) and (hard := [each for each in engine.spread_of(pod, cluster) if each.hard]):
                self.pods[pod.key] = pod
                self.by_size.setdefault(pod.requests.wanted, []).append(pod.key)
                for number, spread in enumerate(hard):
                    self.counting.add((pod.key, number), spread.selector, (pod.namespace,))
        self.sizes = list(self.by_size)
        self.resources = sorted({resource for size in self.sizes for resource in size})
        # By resource and size. Any amount of room will do for a resource that is not asked for.
        self.amounts = np.array([[size.get(r, -np.inf) for size in self.sizes] for r in self.resources])


class Growth:
    def __init__(self, cluster: Cluster, engine: Engine, now: datetime) -> None:
        self._cluster, self._engine, self._now = cluster, engine, now
        self._last_victim: dict[str, str] = {}  # by node

    @cached_property
    def _watched(self) -> _Watched:
        return _Watched(self._cluster, self._engine)

    def objection(self, old: Pod, new: Pod, goal: Goal) -> Refusal | None:
        """Asked with the replacement on its node. A broken rule is worth the last free room: a node can be added."""
        if goal.is_worth(Worth.INSIST):
            return None
        room = goal.rank is not None and goal.rank > Rank.ROOM
        affected = {key for key, _ in self._watched.counting.matching(old.labels, old.namespace)}
        affected.update(self._crowded_out(new) if room else ())
        # Pod after pod is offered a node's last room, and the same workload mostly needs it.
        suspects = affected & {self._last_victim.get(new.node_name, "")}
        victim = self._victim(suspects, old, new, room) or self._victim(affected - suspects, old, new, room)
        if victim is None:
            return None
        self._last_victim[new.node_name] = victim.key
        name = workload_of(victim, self._cluster)
        detail = f"with it on {new.node_name}, the spread constraints of {name} would leave no node for another replica"
        return Refusal(Code.WOULD_BLOCK, detail)

    def _victim(self, keys: set[str], old: Pod, new: Pod, room: bool) -> Pod | None:
        """The first of these that could grow before the move, and cannot now."""
        stuck = [pod for key in sorted(keys) if not self._can_grow(pod := self._watched.pods[key], room)]
        if not stuck:
            return None
        with self._cluster.trial():
            self._cluster.remove("Pod", new.key)
            self._cluster.put(old)
            return next((pod for pod in stuck if self._can_grow(pod, room)), None)

    def _crowded_out(self, new: Pod) -> Iterator[str]:
        """The workloads for which the node had room until the replacement came."""
        columns, watched = self._cluster.columns, self._watched
        if not watched.sizes:
            return
        row = columns.row_of[new.node_name]
        room = np.array([[columns.allocatable[r][row] - columns.requested[r][row]] for r in watched.resources])
        before = room + np.array([[new.requests.held.get(r, 0)] for r in watched.resources])
        for at in ((watched.amounts > room).any(axis=0) & (watched.amounts <= before).all(axis=0)).nonzero()[0]:
            yield from watched.by_size[watched.sizes[at]]

    def _can_grow(self, model: Pod, room: bool) -> bool:
        cluster = self._cluster
        with cluster.trial():
            extra = renew(model, cluster, self._now, f"{model.name}-next")
            if model.controller and model.controller.kind == "StatefulSet":  # it would get volumes of its own
                extra = extra.changed(volumes=NO_VOLUMES)
            outcome = self._engine.profile_for(extra).filters.judge(extra, cluster)
        if room:
            return bool(outcome.feasible.any())
        nodes = suitable(extra, cluster)
        for rejection in (each for plugin, rejections in outcome.steps if plugin == _SPREAD for each in rejections):
            nodes &= ~rejection.mask
        return bool(nodes.any())
