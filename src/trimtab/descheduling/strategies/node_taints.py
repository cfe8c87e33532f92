"""RemovePodsViolatingNodeTaints: pods on a node that was tainted after they arrived."""

from collections.abc import Iterable, Iterator

import numpy as np

from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import ScopedArgs
from trimtab.descheduling.goals import Guard, Rank, Worth
from trimtab.descheduling.landing.closing import CLOSED
from trimtab.descheduling.landing.holds import HOLD
from trimtab.descheduling.measures.measure import Amounts, Cost, Obey
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.objects.node import Taint
from trimtab.objects.pod import Pod

_EFFECTS = {"NoSchedule": (Rank.RULE, Worth.ALL), "PreferNoSchedule": (Rank.SOFT_TAINT, Worth.INTERRUPT)}


class Args(ScopedArgs, frozen=True):
    include_prefer_no_schedule: bool = False
    excluded_taints: tuple[str, ...] = ()
    included_taints: tuple[str, ...] | None = None  # as upstream: absent means all, an empty list none

    def breaks(self, pod: Pod, taints: Iterable[Taint], effect: str) -> Taint | None:
        """The first taint with this effect that the strategy heeds and the pod does not tolerate."""
        for taint in taints:
            names = {taint.key, f"{taint.key}={taint.value}"} if taint.value else {taint.key}
            included = self.included_taints is None or not names.isdisjoint(self.included_taints)
            heeded = taint.effect == effect and included and names.isdisjoint(self.excluded_taints)
            if heeded and taint.key not in (HOLD.key, CLOSED) and not taint.tolerated_by(pod.tolerations):
                return taint
        return None


class Untolerated(Cost):
    aim = "be free of taints that it does not tolerate"

    def __init__(self, args: Args, effect: str) -> None:
        self._args, self._effect = args, effect
        self.rank, self.worth = _EFFECTS[effect]
        self.name = f"its toleration of {effect} taints"
        self.harm = f"meet a {effect} taint that it does not tolerate"

    def costs(self, pod: Pod, cluster: Cluster) -> Amounts:
        args, effect = self._args, self._effect

        def compute() -> Amounts:
            broken = np.zeros(cluster.columns.size, np.int8)
            for taints, rows in cluster.node_labels.tainted().items():
                broken[rows] = args.breaks(pod, taints, effect) is not None
            return broken

        key = ("untolerated", effect, args.included_taints, args.excluded_taints, pod.tolerations)
        return cluster.memo.of_nodes(key, compute)


class RemovePodsViolatingNodeTaints(Strategy):
    args: Args
    Args = Args

    def prepare(self, planner: Planner) -> Iterator[Guard]:
        for effect in self._effects():
            yield Untolerated(self.args, effect).guard()

    def deschedule(self, planner: Planner) -> None:
        in_scope = self.args.scope()
        pods = (pod for node in planner.nodes if node.taints for pod in planner.pods_on(node.key) if in_scope(pod))
        for pod in planner.by_availability(pods):
            taints = planner.cluster.nodes[pod.node_name].taints
            if taint := next(filter(None, (self.args.breaks(pod, taints, each) for each in self._effects())), None):
                reason, measure = f"does not tolerate the taint {taint}", Untolerated(self.args, taint.effect)
                planner.try_move(pod, Obey(reason, measure, "it now tolerates the taints of its node"))

    def _effects(self) -> tuple[str, ...]:
        return tuple(_EFFECTS) if self.args.include_prefer_no_schedule else ("NoSchedule",)
