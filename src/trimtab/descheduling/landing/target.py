"""The nodes on which one pod may land: those that meet its goal and that no guard rules out."""

from collections.abc import Iterable

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Goal, Guard, row_of
from trimtab.descheduling.measures.nodes import ready_nodes
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.plugin import call
from trimtab.errors import PluginError
from trimtab.objects.pod import Pod


class Target:
    """Worked out at once, while the pod is still on its node."""

    def __init__(
        self, pod: Pod, goal: Goal, strategy: str, guards: Iterable[tuple[str, Guard]], cluster: Cluster
    ) -> None:
        self.goal = goal
        self.source = row_of(pod, cluster)
        self.better = _checked(strategy, call(strategy, goal.landings, pod, cluster), cluster) & ready_nodes(cluster)
        self.good = self.better
        self.worthwhile = goal.destinations.mask(cluster) if goal.destinations else cluster.columns.alive
        self._limits: list[tuple[Guard, Mask]] = []
        if goal.rank is None:
            return
        self.better[self.source] = False
        for plugin, guard in guards if (self.better & self.worthwhile).any() else ():
            if guard.rank <= goal.rank and (allowed := call(plugin, guard.allows, pod, cluster)) is not None:
                self._limits.append((guard, _checked(plugin, allowed, cluster)))
                self.good = self.good & allowed

    def hopeless(self) -> Refusal | None:
        """A refusal that needs no scheduler."""
        if (self.good & self.worthwhile).any():
            return None
        if not (self.better & self.worthwhile).any():
            kind = f"{self.goal.destinations.kind} " if self.goal.destinations else ""
            return Refusal(Code.NO_GAIN, f"no {kind}node would {self.goal.aim}")
        measures = dict.fromkeys(guard.measure for guard, allowed in self._limits if (self.better & ~allowed).any())
        return Refusal(Code.WOULD_WORSEN, f"every node that would {self.goal.aim} would worsen {' or '.join(measures)}")

    def fault(self, row: int, node: str) -> tuple[Code, str]:
        """What is wrong with a landing that is not good, to follow "it would"."""
        if row == self.source:
            return Code.WOULD_RETURN, f"come back to {node}"
        if self.good[row] and self.goal.destinations:
            return Code.NO_GAIN, f"land on {node}, which is not {self.goal.destinations.kind}"
        if self.better[row]:
            measure = next(guard.measure for guard, allowed in self._limits if not allowed[row])
            return Code.WOULD_WORSEN, f"land on {node} and worsen {measure}"
        return Code.WOULD_MISS, f"land on {node}, which would not {self.goal.aim}"


def _checked(plugin: str, mask: object, cluster: Cluster) -> Mask:
    size = cluster.columns.size
    if not isinstance(mask, np.ndarray) or mask.dtype != np.bool_ or mask.shape != (size,):
        raise PluginError(plugin, f"a goal or guard must give an array of {size} booleans, one for each row")
    return mask
