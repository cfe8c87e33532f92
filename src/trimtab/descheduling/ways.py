"""A way to move a pod: something that is done to the cluster so that the move turns out well.

This is the pure half, which says what the cluster looks like meanwhile, so that a plan and a rehearsal can see it.
The live half, in live/descheduler/, does it to the real cluster and undoes it.
"""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass

from trimtab.cluster.state import Cluster


@dataclass(frozen=True, slots=True)
class Way:
    """By itself, the plain way: evict, and change nothing else."""

    def arranged(self, cluster: Cluster) -> AbstractContextManager[None]:
        """Inside the block, the cluster is as it will be while the move lasts. What else the block changes stays."""
        return nullcontext()


PLAIN = Way()


@contextmanager
def arranged(ways: Iterable[Way], cluster: Cluster) -> Iterator[None]:
    with ExitStack() as stack:
        for way in dict.fromkeys(ways):
            stack.enter_context(way.arranged(cluster))
        yield
