"""Which nodes are worth emptying: those that an autoscaler would then remove."""

from datetime import datetime, timedelta
from functools import cached_property

from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.workloads import tenants


class Removal:
    """Lives for one round."""

    def __init__(self, planner: Planner, min_age: timedelta) -> None:
        self._planner, self._min_age = planner, min_age
        self._kept: dict[str, str | None] = {}

    def kept(self, name: str) -> str | None:
        """Why the node would stay if it were empty."""
        if name not in self._kept:
            planner = self._planner
            why = planner.marks.kept(planner.cluster.nodes[name], planner.cluster, planner.now)
            if not why and (at := planner.so_far.not_removed.get(name)):
                why = f"it was emptied at {at:%Y-%m-%dT%H:%M:%SZ}, and was still there an hour later"
            self._kept[name] = why
        return self._kept[name]

    def objection(self, name: str) -> Refusal | None:
        if why := self.kept(name):
            return Refusal(Code.PROTECTED, f"its node would not be removed: {why}")
        created = self._planner.cluster.nodes[name].created
        is_young = created and abs(self._planner.now - created) < self._min_age  # clocks differ
        if created and is_young and self._first_pod and self._first_pod < created:  # else the whole cluster is new
            return Refusal(Code.PROTECTED, "its node has joined less than minNodeAge ago")
        return None

    @cached_property
    def _first_pod(self) -> datetime | None:
        return min((pod.created for pod in tenants(self._planner.cluster.pods.values()) if pod.created), default=None)
