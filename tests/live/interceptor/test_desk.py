"""One replica's answers from memory, over a store that counts its writes."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

from trimtab.descheduling.cycle.state import Memory
from trimtab.descheduling.interception.verdicts import Terms
from trimtab.kube.errors import KubeError
from trimtab.live.interceptor.desk import Desk
from trimtab.live.lifecycle import background
from trimtab.testing import cluster, node, workload


class Store(Memory):
    has_changes, is_broken, saves = False, False, 0

    def change(self, edit):
        self._edit = edit

    async def save(self):
        self.saves += 1
        if self.is_broken:
            raise KubeError("no answer")
        self._edit(self.state)


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)


@asynccontextmanager
async def replica():
    state, store = cluster(node("a"), workload("web", ["a"] * 40)), Store()
    mirror = SimpleNamespace(cluster=state, problem=lambda: None, confirm=lambda apart: asyncio.sleep(0))
    desk = Desk(mirror, store, SimpleNamespace(refused=set(), pods=list), Terms("us"), dry_run=False)
    async with background(desk.keep_proving(), desk.keep_storing()):
        await until(lambda: not desk.problem())
        yield desk, store, list(state.pods.values())


async def test_what_passes_from_memory_is_stored_in_one_write_before_the_replica_stops():
    async with replica() as (desk, store, pods):
        before = store.saves
        assert [(await desk.decide(pod, 5)).outcome for pod in pods[:5]] == ["spared"] * 5
        await desk.finish()
        assert (store.state.brake.intercepted.cases.keys(), store.saves) == ({pod.uid for pod in pods[:5]}, before + 1)


async def test_nothing_is_called_spared_from_memory_while_the_state_cannot_be_stored():
    async with replica() as (desk, store, pods):
        store.is_broken = True
        await desk.decide(pods[0], 5)
        await until(desk.problem)
        assert (await desk.decide(pods[1], 5)).outcome == "error"
