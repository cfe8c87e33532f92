"""What an operator does to a descheduler from outside: set or release its brake, and clean up after it."""

from collections.abc import Callable
from datetime import UTC, datetime

from trimtab.descheduling.execution.brake import Brake, Pause
from trimtab.kube.client import Client
from trimtab.kube.errors import KubeError, MissingRights
from trimtab.kube.resources import Resource
from trimtab.live.descheduler.gates import Gates
from trimtab.live.descheduler.holds import Holds
from trimtab.live.descheduler.store import Store
from trimtab.live.descheduler.surges import Surges
from trimtab.live.descheduler.ways import signature
from trimtab.live.mirror import Mirror
from trimtab.objects.kinds import KINDS


async def pause(client: Client, config_map: str, reason: str) -> bool:
    """Whether the ConfigMap had to be made."""
    paused = Pause(datetime.now(UTC).replace(microsecond=0), reason)
    return not (await _change(client, config_map, lambda brake: setattr(brake, "paused", paused))).uid


async def resume(client: Client, config_map: str) -> Brake:
    """Gives the brake as it was."""
    return (await _change(client, config_map, Brake.resume)).state.brake


async def _change(client: Client, config_map: str, edit: Callable[[Brake], None]) -> Store:
    """Gives the store as it was."""
    before, store = Store(client, config_map), Store(client, config_map)
    try:
        await before.load()
        store.change(lambda state: edit(state.brake))
        await store.save()
    except MissingRights as error:
        raise MissingRights(error.rights) from error  # The descheduler's role is no remedy for a person.
    return before


async def clean_up(client: Client, config_map: str) -> None:
    """Lifts gates, gives released pods back and takes holds off. Raises KubeError if something is left."""
    resources = [Resource.of(KINDS[kind]) for kind in ("Pod", "Node", "ReplicaSet")]
    async with Mirror(client, resources=resources).running() as mirror:
        await mirror.wait_synced()
        owner = signature(config_map)
        gates, surges, holds = (
            Gates(client, mirror.cluster),
            Surges(client, mirror, owner),
            Holds(client, mirror, owner),
        )
        await gates.sweep()
        await surges.recover()
        await holds.recover()
        await mirror.confirm()
        if left := [*(pod.key for pod in gates.gated()), *surges.ours(), *holds.ours()]:
            raise KubeError(f"still gated, released or held: {', '.join(left)}")
