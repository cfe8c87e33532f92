"""The moments of a move. A method says which there are, and a landing must be good at each."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from functools import cached_property
from typing import ClassVar, NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.cluster.twin import Twin
from trimtab.objects.pod import Pod


class When(Enum):
    OLD_TERMINATES = auto()
    OTHERS_GONE = auto()  # the pods that were terminating already
    ROOM_TAKEN = auto()  # by a pod that was waiting
    # The replacement has its node by these two, and its rules must still hold there.
    OLD_GONE = auto()
    ALL_GONE = auto()


class Moment(NamedTuple):
    when: When
    cluster: AbstractContextManager[Cluster]  # made only on entry, so a moment that is passed over costs nothing
    words: str = ""  # lead up to a refusal


class Terminating:
    """The pods that are terminating. True if there are any."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._twin: Twin | None = None
        self._writes = 0

    def __bool__(self) -> bool:
        return bool(self._keys)

    @cached_property
    def _keys(self) -> list[str]:
        return [pod.key for pod in self._cluster.pods.values() if pod.deleted and pod.node_name and not pod.finished]

    @contextmanager
    def gone(self) -> Iterator[Cluster]:
        """A cluster without them to read, with the same rows.

        Taking the pods off and putting them back is cheapest for a few looks. Once that has cost a good part of what a
        copy of the cluster would, it keeps a copy.
        """
        self._writes += 2 * len(self._keys)
        if self._writes > len(self._cluster.pods) // 2:
            self._twin = self._twin or Twin(self._cluster, self._keys)
            yield self._twin.caught_up()
            return
        with self._cluster.trial():
            for key in self._keys:
                self._cluster.remove("Pod", key)
            yield self._cluster


@dataclass(frozen=True)
class Replacing:
    """One method, for one look at one cluster. It changes that cluster: use it inside a trial."""

    cluster: Cluster
    now: datetime
    terminating: Terminating
    admit: Callable[[str], list[str]]  # places the waiting pods that fit once a pod has left the node
    old_goes_first: ClassVar[bool]  # so the replacement may wait for a node

    def begin(self, old: Pod, lingering: bool = False) -> None:
        """Brings the cluster to the first moment. If `lingering`, the old pod holds its room as long as it can."""
        raise NotImplementedError

    def further_moments(self, old: Pod) -> Iterator[Moment]:
        """After the last, the old pod is off the cluster."""
        raise NotImplementedError

    def without_terminating(self, when: When) -> Iterator[Moment]:
        if self.terminating:
            yield Moment(when, self.terminating.gone(), "once the pods that are terminating have gone,")
