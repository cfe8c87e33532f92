"""What an operator does to a descheduler from outside: set or release its brake, and clean up after it."""

from collections.abc import Iterator
from contextlib import contextmanager

from trimtab.descheduling.cycle.brake import Brake
from trimtab.descheduling.landing.closing import CLOSED
from trimtab.descheduling.landing.holds import HOLD
from trimtab.kube.client import Client
from trimtab.kube.errors import KubeError, MissingRights
from trimtab.kube.resources import Resource
from trimtab.live.mirror import Mirror
from trimtab.live.moves.ways.closures import Closures
from trimtab.live.moves.ways.gates import Gates
from trimtab.live.moves.ways.holds import Holds
from trimtab.live.moves.ways.surges import Surges
from trimtab.live.moves.ways.way import signature
from trimtab.live.state.store import Store
from trimtab.objects.kinds import KINDS


async def pause(client: Client, config_map: str, reason: str) -> bool:
    """Whether the ConfigMap existed."""
    with _as_a_person():
        return await Store(client, config_map).set_pause(reason)


async def resume(client: Client, config_map: str) -> Brake:
    """Gives the brake as it was. The pause ends last, so that no cycle starts on half of this."""
    before, store = Store(client, config_map), Store(client, config_map)
    with _as_a_person():
        await before.load()
        store.change(lambda state: state.brake.resume())
        await store.save()
        await store.set_pause(None)
    return before.state.brake


@contextmanager
def _as_a_person() -> Iterator[None]:
    """The descheduler's role is no remedy for a person."""
    try:
        yield
    except MissingRights as error:
        raise MissingRights(error.rights) from error


async def clean_up(client: Client, config_map: str) -> list[tuple[str, str]]:
    """Lifts gates, gives released pods back, takes holds off and reopens nodes. Raises KubeError if any is left.

    Gives the nodes, each with a taint's key, that another run has held, or that could not be reopened.
    """

    async def permit_eviction() -> Client:
        return client  # whatever the brake says: no descheduler will come after

    resources = [Resource.of(KINDS[kind]) for kind in ("Pod", "Node", "ReplicaSet")]
    async with Mirror(client, resources=resources).running() as mirror:
        await mirror.wait_synced()
        owner = signature(config_map)
        surges = Surges(client, mirror, owner, permit_eviction)
        gates, holds = Gates(client, mirror.cluster), Holds(client, mirror, owner)
        await gates.sweep()
        await surges.recover()
        await holds.recover()
        await Closures(client, client, mirror.cluster).reopen_all()
        await mirror.confirm()
        if left := [*(pod.key for pod in gates.gated()), *surges.released(), *holds.ours()]:
            raise KubeError(f"still gated, released or held: {', '.join(left)}")
        taints = ((node.key, taint.key) for node in mirror.cluster.nodes.values() for taint in node.taints)
        return sorted(each for each in taints if each[1] in (HOLD.key, CLOSED))
