"""What an operator does to a descheduler from outside: set or release its brake, and clean up after it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from datetime import UTC, datetime
from typing import NamedTuple

from trimtab.descheduling.cycle.attempts import CLAIM
from trimtab.descheduling.cycle.brake import Brake
from trimtab.descheduling.landing.closing import CLOSED
from trimtab.descheduling.landing.holds import HOLD
from trimtab.kube.client import Client
from trimtab.kube.errors import KubeError, MissingRights
from trimtab.kube.resources import Resource
from trimtab.live.logs import Log
from trimtab.live.mirror import Mirror
from trimtab.live.moves.ways.closures import Closures
from trimtab.live.moves.ways.gates import Gates
from trimtab.live.moves.ways.holds import Holds
from trimtab.live.moves.ways.surges import Surges
from trimtab.live.moves.ways.way import interceptors_signature, signature
from trimtab.live.state.store import Store
from trimtab.objects.kinds import KINDS


class Resumed(NamedTuple):
    before: Brake
    backing_off: list[str]
    ended_back_offs: bool


async def pause(client: Client, config_map: str, reason: str, interceptor: bool = False) -> bool:
    """Whether the ConfigMap existed."""
    with _as_a_person():
        return await Store(client, config_map).set_pause(reason, interceptor)


async def resume(client: Client, config_map: str, back_offs: bool = False) -> Resumed:
    """The pause ends last, so that no cycle starts on half of this.

    Back-offs end if that is asked for, or if nothing else is set: ending a pause must not retry what has failed.
    """
    store, now = Store(client, config_map), datetime.now(UTC)
    with _as_a_person():
        await store.load()
        before = deepcopy(store.state)
        ends = back_offs or not before.brake.halt()
        store.change(lambda state: state.brake.resume())
        if ends:
            store.change(lambda state: state.backoff.workloads.clear())
        await store.save()
        await store.set_pause(None)
    return Resumed(before.brake, sorted(before.backoff.active(now)), ends)


async def resume_interceptor(client: Client, config_map: str, back_offs: bool = False) -> Resumed:
    """Its back-offs end as the descheduler's do."""
    store = Store(client, config_map)
    with _as_a_person():
        await store.load()
        before = deepcopy(store.state.brake)
        if ends := back_offs or not before.interceptor_paused:
            store.change(lambda state: state.brake.intercepted.backoff.workloads.clear())
            await store.save()
        await store.set_pause(None, interceptor=True)
    return Resumed(before, sorted(before.intercepted.backoff.active(datetime.now(UTC))), ends)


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
        surges = Surges(client, mirror, Store(client, config_map), owner, permit_eviction)
        surges.signatures.add(interceptors_signature(config_map))
        gates, holds = Gates(client, mirror.cluster), Holds(client, mirror, owner)
        await gates.sweep()
        await _give_back(surges)
        await holds.recover()
        await Closures(client, client, mirror.cluster).reopen_all()
        await mirror.confirm()
        if times := surges.of_others():
            left = [f"{key} (from {time:%Y-%m-%dT%H:%M:%SZ})" for key, time in times.items()]
            raise KubeError(f"another run may still be moving {', '.join(left)}; if it has ended, try again then")
        if left := [*(pod.key for pod in gates.gated()), *surges.released(), *holds.ours()]:
            raise KubeError(f"still gated, released or held: {', '.join(left)}")
        taints = ((node.key, taint.key) for node in mirror.cluster.nodes.values() for taint in node.taints)
        return sorted(each for each in taints if each[1] in (HOLD.key, CLOSED))


async def _give_back(surges: Surges) -> None:
    """A claim that is renewed shows that its process lives. One that is not, lapses within the wait."""
    limit = datetime.now(UTC) + 1.5 * CLAIM
    await surges.recover()
    for key in (key for key, time in surges.of_others().items() if time < limit):
        Log(__name__).info("Waiting to see whether the run that released a pod still lives", pod=key)
    while due := [time for time in surges.of_others().values() if time < limit]:
        await asyncio.sleep((min(due) - datetime.now(UTC)).total_seconds() + 0.1)
        await surges.recover(at_once=True)
