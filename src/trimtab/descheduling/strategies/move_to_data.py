"""MoveToData: brings a pod back to the replicas of its volumes, after a failover has parted them."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import Names, ScopedArgs
from trimtab.descheduling.goals import Goal, Guard, Rank, row_of
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.wording import NEEDS_VERIFICATION
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import LabelSelector
from trimtab.scheduling.plugins.storage_locality import StorageLocality
from trimtab.scheduling.replicas.locator import Located, Locator, LocatorArgs, seeks_data


class MoveToDataArgs(LocatorArgs, frozen=True):
    namespaces: Names = Names()
    label_selector: LabelSelector | None = None


class Nearer(Goal):
    rank = Rank.DATA
    aim = "be nearer its data"

    def __init__(self, reason: str, locator: Locator) -> None:
        super().__init__(reason)
        self._locator = locator

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        volumes = _lasting(self._locator, pod, cluster)
        nearness = self._locator.nearness(volumes, cluster)
        nearer = nearness > int(nearness[row_of(pod, cluster)])
        for volume in volumes:
            nearer &= ~volume.down
        return nearer


class MoveToData(Strategy):
    """Moves a pod nearer to the replicas of its volumes."""

    Args = MoveToDataArgs
    args: MoveToDataArgs
    kinds = Locator(MoveToDataArgs()).kinds

    def __init__(self, args: MoveToDataArgs) -> None:
        super().__init__(args)
        self._locator = Locator(args)
        self._in_scope = ScopedArgs(args.namespaces, args.label_selector).scope()
        self.kinds = self._locator.kinds

    def prepare(self, planner: Planner) -> Iterator[Guard]:
        yield Guard(Rank.DATA, "its nearness to its data", self._no_farther)

    def deschedule(self, planner: Planner) -> None:
        if not planner.verifies:
            planner.note(NEEDS_VERIFICATION)
            return
        cluster = planner.cluster
        for pod in planner.pods():
            if not (volumes := self._volumes(pod, cluster)):
                continue
            goal = Nearer(_whereabouts(pod, volumes, cluster), self._locator)
            if not goal.landings(pod, cluster).any() or planner.try_move(pod, goal):
                continue
            if StorageLocality.name not in planner.engine.profile_for(pod).config.weights:
                planner.warn(f"{pod.scheduler_name} does not score with StorageLocality, so pods ignore their data")

    def _volumes(self, pod: Pod, cluster: Cluster) -> list[Located]:
        if not (pod.volumes.claims and seeks_data(pod) and self._in_scope(pod)):
            return []
        return [volume for volume in _lasting(self._locator, pod, cluster) if volume.rows]

    def _no_farther(self, pod: Pod, cluster: Cluster) -> Mask | None:
        if not (volumes := self._volumes(pod, cluster)):
            return None
        nearness = self._locator.nearness(volumes, cluster)
        return nearness >= int(nearness[row_of(pod, cluster)])


def _lasting(locator: Locator, pod: Pod, cluster: Cluster) -> list[Located]:
    """An ephemeral volume goes with its pod, so there is no moving nearer to it."""
    return locator.volumes(pod.changed(volumes=replace(pod.volumes, ephemeral=())), cluster)


def _whereabouts(pod: Pod, volumes: Sequence[Located], cluster: Cluster) -> str:
    names, own = cluster.columns.names, row_of(pod, cluster)
    away = (volume for volume in volumes if volume.rows and own not in volume.rows)
    return "; ".join(
        f"its volume {volume.name} is on {', '.join(sorted(names[row] for row in volume.rows or ()))}"
        for volume in away
    )
