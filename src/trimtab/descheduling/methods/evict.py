"""Eviction is not "remove, then schedule".

A terminating pod still holds its resources and ports and counts for pod affinity, so a replacement that appears at once
may be scheduled beside the old pod, or after it. A StatefulSet's or a Job's comes only after it.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from trimtab.cluster.state import Cluster
from trimtab.descheduling.methods.moments import Moment, Replacing, When
from trimtab.descheduling.workloads import Return, return_of
from trimtab.objects.pod import Pod


class Eviction(Replacing):
    old_goes_first = True

    def begin(self, old: Pod, lingering: bool = False) -> None:
        if lingering:
            self.cluster.put(old.changed(deleted=self.now))
        else:
            self.cluster.remove("Pod", old.key)

    def further_moments(self, old: Pod) -> Iterator[Moment]:
        # A claim that outlives its pod is freed a moment after it, which even a StatefulSet's replacement may beat.
        if return_of(old, self.cluster) is Return.AT_ONCE or any(not claim.template for claim in old.resource_claims):
            yield Moment(When.OLD_TERMINATES, self._lingering(old), "while the old pod terminates,")
        yield from self.without_terminating(When.OTHERS_GONE)
        if admitted := self.admit(old.node_name):
            yield Moment(When.ROOM_TAKEN, nullcontext(self.cluster), f"once {admitted[0]} has taken the freed room,")

    @contextmanager
    def _lingering(self, old: Pod) -> Iterator[Cluster]:
        with self.cluster.trial():
            self.begin(old, lingering=True)
            yield self.cluster
