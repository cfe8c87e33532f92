"""RemovePodsViolatingNodeTaints: pods on a node that was tainted after they arrived."""

from collections.abc import Iterable, Iterator
from functools import partial

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import ScopedArgs
from trimtab.descheduling.goals import Goal, Guard, Rank, row_of
from trimtab.descheduling.landing.holds import HOLD
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.objects.node import Taint
from trimtab.objects.pod import Pod

_RANKS = {"NoSchedule": Rank.RULE, "PreferNoSchedule": Rank.SOFT_TAINT}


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
            if heeded and taint.key != HOLD.key and not taint.tolerated_by(pod.tolerations):
                return taint
        return None

    def clear_nodes(self, effect: str, pod: Pod, cluster: Cluster) -> Mask:
        def compute() -> Mask:
            clear = cluster.columns.alive.copy()
            for taints, rows in cluster.node_labels.tainted().items():
                clear[rows] = self.breaks(pod, taints, effect) is None
            return clear

        key = ("clear of taints", effect, self.included_taints, self.excluded_taints, pod.tolerations)
        return cluster.memo.of_nodes(key, compute)


class OffTaint(Goal):
    aim = "be free of taints that it does not tolerate"

    def __init__(self, args: Args, taint: Taint) -> None:
        super().__init__(f"does not tolerate the taint {taint}")
        self.rank = _RANKS[taint.effect]
        self._args, self._effect = args, taint.effect

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        clear = self._args.clear_nodes(self._effect, pod, cluster)
        return clear & (not clear[row_of(pod, cluster)])

    def obstacle(self, pod: Pod, cluster: Cluster) -> str | None:
        taints = cluster.nodes[pod.node_name].taints
        return None if self._args.breaks(pod, taints, self._effect) else "it now tolerates the taints of its node"


class RemovePodsViolatingNodeTaints(Strategy):
    args: Args
    Args = Args

    def prepare(self, planner: Planner) -> Iterator[Guard]:
        for effect in self._effects():
            yield Guard(_RANKS[effect], f"its toleration of {effect} taints", partial(self._no_worse, effect))

    def deschedule(self, planner: Planner) -> None:
        in_scope = self.args.scope()
        for node in planner.nodes:
            for pod in filter(in_scope, planner.pods_on(node.key) if node.taints else ()):
                broken = (self.args.breaks(pod, node.taints, effect) for effect in self._effects())
                if taint := next(filter(None, broken), None):
                    planner.try_move(pod, OffTaint(self.args, taint))

    def _effects(self) -> tuple[str, ...]:
        return tuple(_RANKS) if self.args.include_prefer_no_schedule else ("NoSchedule",)

    def _no_worse(self, effect: str, pod: Pod, cluster: Cluster) -> Mask | None:
        clear = self.args.clear_nodes(effect, pod, cluster)
        return clear if clear[row_of(pod, cluster)] else None
