"""The nodes on which one pod may land: those that meet its goal, that no guard rules out, and where it would run."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Goal, Guard, row_of
from trimtab.descheduling.landing.grounds import for_want_of
from trimtab.descheduling.measures.nodes import ready_nodes
from trimtab.descheduling.measures.viability import Excluded, would_not_run
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.plugin import call
from trimtab.descheduling.wording import some
from trimtab.errors import PluginError
from trimtab.objects.pod import Pod


def excluded_for(pod: Pod, cluster: Cluster, now: datetime, by_name: Mapping[str, str]) -> Iterator[Excluded]:
    """The nodes that must not get the pod's replacement, whatever the move is for."""
    yield from (Excluded(cluster.node_labels.named([node]), why) for node, why in by_name.items())
    yield from would_not_run(pod, cluster, now)


class Target:
    """Worked out at once, while the pod is still on its node."""

    def __init__(
        self,
        pod: Pod,
        goal: Goal,
        strategy: str,
        guards: Iterable[tuple[str, Guard]],
        cluster: Cluster,
        excluded: Iterable[Excluded] = (),
    ) -> None:
        self.goal = goal
        self.source = row_of(pod, cluster)
        self.better = _checked(strategy, call(strategy, goal.landings, pod, cluster), cluster) & ready_nodes(cluster)
        if goal.rank is not None:
            self.better[self.source] = False
        self.good = self.better
        self.worthwhile = goal.destinations.mask(cluster) if goal.destinations else cluster.columns.alive
        self._limits: list[tuple[Guard, Mask]] = []
        self._lesser: list[tuple[str, Guard]] = []
        self._names = cluster.node_labels.names()
        self._excluded = list(excluded)
        for each in self._excluded:
            self.good = self.good & ~each.nodes
        self._open = self.good
        if goal.rank is None:
            return
        for plugin, guard in guards if np.count_nonzero(self.better & self.worthwhile) else ():
            if guard.rank > goal.rank:
                self._lesser.append((plugin, guard))
            elif (allowed := call(plugin, guard.allows, pod, cluster)) is not None:
                self._limits.append((guard, _checked(plugin, allowed, cluster)))
                self.good = self.good & allowed

    def lesser_measures(self, pod: Pod, cluster: Cluster) -> list[Mask]:
        """By rank, the nodes that spare each measure which the goal may override. Asked with the pod on its node."""
        ranked = sorted(self._lesser, key=lambda each: each[1].rank)
        masks = ((plugin, call(plugin, guard.allows, pod, cluster)) for plugin, guard in ranked)
        return [_checked(plugin, mask, cluster) for plugin, mask in masks if mask is not None]

    def hopeless(self) -> Refusal | None:
        """A refusal that needs no scheduler."""
        if np.count_nonzero(self.good & self.worthwhile):
            return None
        if not (self.better & self.worthwhile).any():
            kind = f"{self.goal.destinations.kind} " if self.goal.destinations else ""
            return for_want_of(Refusal(Code.NO_GAIN, f"no {kind}node would {self.goal.aim}"), self.worthwhile)
        if not (self._open & self.worthwhile).any():
            row = min((self.better & self.worthwhile).nonzero()[0].tolist(), key=self._names.__getitem__)
            return Refusal(
                Code.WOULD_NOT_RUN, f"{self._names[row]} would {self.goal.aim}, but {self._why_excluded(row)}"
            )
        left = self._open & self.worthwhile
        nodes = some(sorted(self._names[row] for row in left.nonzero()[0].tolist()))
        harms = []
        for guard, allowed in sorted(self._limits, key=lambda limit: limit[0].rank):
            if (left & ~allowed).any():
                harms.append(str(guard))
                left &= allowed
        return Refusal(
            Code.WOULD_WORSEN, f"only {nodes} would {self.goal.aim}, and there it would {' or '.join(harms)}"
        )

    def fault(self, row: int, node: str) -> tuple[Code, str]:
        """What is wrong with a landing that is not good, to follow "it would"."""
        if row == self.source and self.goal.rank is not None:
            return Code.WOULD_RETURN, f"come back to {node}"
        if why := self._why_excluded(row):
            return Code.WOULD_NOT_RUN, f"land on {node}, but {why}"
        if self.good[row] and self.goal.destinations:
            return Code.NO_GAIN, f"land on {node}, which is not {self.goal.destinations.kind}"
        if self.better[row]:
            guard = next(guard for guard, allowed in self._limits if not allowed[row])
            return Code.WOULD_WORSEN, f"land on {node} and {guard}"
        return Code.WOULD_MISS, f"land on {node}, which would not {self.goal.aim}"

    def _why_excluded(self, row: int) -> str | None:
        return next((each.why for each in self._excluded if each.nodes[row]), None)


def _checked(plugin: str, mask: object, cluster: Cluster) -> Mask:
    size = cluster.columns.size
    if not isinstance(mask, np.ndarray) or mask.dtype != np.bool_ or mask.shape != (size,):
        raise PluginError(plugin, f"a goal or guard must give an array of {size} booleans, one for each row")
    return mask
