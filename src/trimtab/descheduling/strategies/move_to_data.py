"""MoveToData: brings a pod back to the replicas of its volumes, after a failover has parted them."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import Names, ScopedArgs
from trimtab.descheduling.goals import Guard, Rank, row_of
from trimtab.descheduling.measures.measure import Amounts, Cost, Lower
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import LabelSelector
from trimtab.scheduling.plugins.storage_locality import StorageLocality
from trimtab.scheduling.replicas.locator import Located, Locator, LocatorArgs, seeks_data


class MoveToDataArgs(LocatorArgs, frozen=True):
    namespaces: Names = Names()
    label_selector: LabelSelector | None = None


class Distance(Cost):
    rank = Rank.DATA
    name = "its nearness to its data"
    harm = "be further from its data"
    aim = "be nearer its data"

    def __init__(self, locator: Locator, in_scope: Callable[[Pod], bool]) -> None:
        self._locator, self._in_scope = locator, in_scope

    def volumes(self, pod: Pod, cluster: Cluster) -> list[Located]:
        """An ephemeral volume goes with its pod, and a ReadWriteMany one is reached through a share manager."""
        if not (pod.volumes.claims and seeks_data(pod) and self._in_scope(pod)):
            return []
        own = tuple(name for name in pod.volumes.claims if not _is_shared(f"{pod.namespace}/{name}", cluster))
        volumes = replace(pod.volumes, claims=own, ephemeral=(), ephemeral_at=())
        return self._locator.volumes(pod.changed(volumes=volumes), cluster)

    def costs(self, pod: Pod, cluster: Cluster) -> Amounts | None:
        volumes = self.volumes(pod, cluster)
        return -self._locator.nearness(volumes, cluster) if volumes else None

    def lowered(self, pod: Pod, cluster: Cluster) -> Mask:
        nearer = super().lowered(pod, cluster)
        for volume in self.volumes(pod, cluster):
            nearer &= ~volume.down
        return nearer


class MoveToData(Strategy):
    """Moves a pod nearer to the replicas of its volumes."""

    Args = MoveToDataArgs
    args: MoveToDataArgs
    kinds = Locator(MoveToDataArgs()).kinds

    def __init__(self, args: MoveToDataArgs) -> None:
        super().__init__(args)
        locator = Locator(args)
        self._distance = Distance(locator, ScopedArgs(args.namespaces, args.label_selector).scope())
        self.kinds = locator.kinds

    def prepare(self, planner: Planner) -> Iterator[Guard]:
        yield self._distance.guard()

    def deschedule(self, planner: Planner) -> None:
        cluster = planner.cluster
        for pod in planner.pods():
            if not (volumes := self._distance.volumes(pod, cluster)):
                continue
            goal = Lower(_whereabouts(pod, volumes, cluster), self._distance)
            if not goal.landings(pod, cluster).any() or planner.try_move(pod, goal):
                continue
            if StorageLocality.name not in planner.engine.profile_for(pod).config.weights:
                planner.warn(f"{pod.scheduler_name} does not score with StorageLocality, so pods ignore their data")


def _is_shared(key: str, cluster: Cluster) -> bool:
    claim = cluster.claims.get(key)
    volume = cluster.volumes.get(claim.volume) if claim else None
    return any(each is not None and "ReadWriteMany" in each.access_modes for each in (claim, volume))


def _whereabouts(pod: Pod, volumes: Sequence[Located], cluster: Cluster) -> str:
    names, own = cluster.columns.names, row_of(pod, cluster)
    away = (volume for volume in volumes if volume.rows and own not in volume.rows)
    return "; ".join(
        f"its volume {volume.name} is on {', '.join(sorted(names[row] for row in volume.rows or ()))}"
        for volume in away
    )
