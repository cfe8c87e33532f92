"""A measure is something to keep low. A strategy's goal is to lower it, and its guard keeps others from raising it."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Goal, Guard, Rank, Worth, row_of
from trimtab.objects.pod import Pod

Amounts = NDArray[Any]
"""A number for each row."""


class Measure(ABC):
    """Like a goal, it keeps names and objects, never rows. It is asked with the pod still on its node."""

    rank: Rank
    name: str
    """Completes "would worsen ..."."""
    harm = ""
    """As a guard's."""
    aim: str
    """Completes "no node would ..."."""
    worth = Worth.NOTHING
    noise: float = 0
    """A change no larger than this is none."""

    @abstractmethod
    def value(self, pod: Pod, cluster: Cluster) -> float:
        """The part of the measure that moving this pod could change."""

    @abstractmethod
    def change(self, pod: Pod, cluster: Cluster) -> Amounts | None:
        """For each row, how the value changes if the pod moves there. None if the pod plays no part."""

    def lowered(self, pod: Pod, cluster: Cluster) -> Mask:
        change = self.change(pod, cluster)
        return np.zeros(cluster.columns.size, np.bool_) if change is None else change < -self.noise

    def not_raised(self, pod: Pod, cluster: Cluster) -> Mask | None:
        change = self.change(pod, cluster)
        return None if change is None else change <= self.noise

    def guard(self) -> Guard:
        return Guard(self.rank, self.name, self.not_raised, self.harm)


class Cost(Measure):
    """A measure in which each node has a cost for the pod, wherever the pod is now."""

    @abstractmethod
    def costs(self, pod: Pod, cluster: Cluster) -> Amounts | None:
        """Signed integers. None if all nodes are the same to the pod."""

    def value(self, pod: Pod, cluster: Cluster) -> float:
        costs = self.costs(pod, cluster)
        return 0 if costs is None else int(costs[row_of(pod, cluster)])

    def change(self, pod: Pod, cluster: Cluster) -> Amounts | None:
        costs = self.costs(pod, cluster)
        return None if costs is None else costs - costs[row_of(pod, cluster)]


class Lower(Goal):
    """Any node that lowers a measure."""

    def __init__(self, reason: str, measure: Measure) -> None:
        super().__init__(reason)
        self.measure = measure
        self.rank, self.aim, self.worth = measure.rank, measure.aim, measure.worth

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        return self.measure.lowered(pod, cluster)


class Obey(Lower):
    """For a rule that a pod keeps or breaks. Once the pod keeps it where it is, the move has lost its point."""

    def __init__(self, reason: str, measure: Measure, once_kept: str) -> None:
        super().__init__(reason, measure)
        self._once_kept = once_kept

    def obstacle(self, pod: Pod, cluster: Cluster) -> str | None:
        return None if self.measure.value(pod, cluster) else self._once_kept
