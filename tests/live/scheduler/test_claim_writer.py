"""A device stays taken for as long as a write that gives it away could still land, or has not been seen."""

import asyncio

import msgspec
import pytest

from tests.live.scheduler.rig import pod
from tests.scheduling.devices.manifests import allocated, claim, device_class, gpus, using
from trimtab.errors import TrimtabError
from trimtab.kube.errors import ApiError, Unreachable
from trimtab.live.scheduler.devices import writer
from trimtab.live.scheduler.devices.documents import FINALIZER, by_container
from trimtab.objects.decoder import Decoder
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.versions import Version
from trimtab.testing import cluster, node

LOST, CONFLICT = Unreachable("the test's server", "no answer"), ApiError(409, "changed")


class World:
    """One GPU, two pods that want it, and a server that answers what the test says."""

    def __init__(self):
        pods = [pod(name, **using(name)) for name in "xy"]
        self.cluster = cluster(node("a"), device_class(), gpus("a", 1), claim("x"), claim("y"), pods)
        self.answers, self.asked, self.confirmed = asyncio.Queue(), [], asyncio.Event()
        self.writer = writer.ClaimWriter(self, self, lambda old, new: None)

    def excused(self):
        return []

    async def confirm(self):
        await self.confirmed.wait()

    async def request(self, method, path, body=None, **_):
        self.asked.append(body)
        if isinstance(answer := await self.answers.get(), Exception):
            raise answer
        return msgspec.json.encode(answer)

    def bind(self, *answers):
        for each in answers:
            self.answers.put_nowait(each)
        first = self.cluster.pods["default/x"]
        self.reservations = self.writer.begin(Engine().profile_for(first).reserve(first, "a", self.cluster))
        return asyncio.create_task(self.writer.write(first, self.reservations))

    async def end(self):
        self.writer.end(self.reservations)
        await self.pass_time()

    async def pass_time(self):
        for _ in range(20):
            await asyncio.sleep(0)

    def shows(self, manifest):
        new = Decoder().convert(manifest)
        self.cluster.put(new)
        self.writer.on_change(None, new)

    @property
    def free(self):
        return Engine().decide(self.cluster.pods["default/y"], self.cluster).node is not None


@pytest.fixture
async def world(monkeypatch):
    monkeypatch.setattr(writer, "_WATCH_LAG_SECONDS", 0)
    monkeypatch.setattr(writer, "backoff", lambda failures: 0)
    made = World()
    yield made
    made.writer.stop()


async def test_the_device_is_held_until_the_mirror_shows_it_in_the_claim(world):
    writing = world.bind(claim("x"), claim("x"))
    assert not world.free
    await writing
    await world.end()
    world.shows(claim("x") | {"metadata": {"name": "x", "finalizers": [FINALIZER]}})
    assert not world.free
    world.shows(allocated(claim("x"), "a", 0))
    assert not world.free
    world.shows(claim("x"))
    assert world.free


@pytest.mark.parametrize("answers", [[CONFLICT], [LOST], [claim("x"), CONFLICT]])
async def test_an_allocation_that_certainly_was_not_written_frees_it_at_once(world, answers):
    with pytest.raises(TrimtabError, match="reserving resource claim default/x"):
        await world.bind(*answers)
    await world.end()
    assert world.free


@pytest.mark.parametrize("called_off", [False, True])
async def test_an_unanswered_write_holds_it_until_a_repeat_is_answered_and_the_mirror_is_in_step(world, called_off):
    writing = world.bind(claim("x"), *[] if called_off else [LOST])
    await world.pass_time()
    writing.cancel()
    await asyncio.gather(writing, return_exceptions=True)
    world.confirmed.set()
    world.answers.put_nowait(LOST)
    await world.end()
    assert not world.free
    world.confirmed.clear()
    world.answers.put_nowait(CONFLICT)
    await world.pass_time()
    assert not world.free
    assert world.asked[1] == world.asked[2] == world.asked[3]
    world.confirmed.set()
    await world.pass_time()
    assert world.free


async def test_a_pod_does_not_join_a_claim_whose_devices_have_changed(world):
    world.shows(allocated(claim("x"), "a", 0))
    with pytest.raises(TrimtabError, match="lost its devices"):
        await world.bind(allocated(claim("x"), "b", 0))


def test_containers_divide_the_devices_of_an_extended_resource():
    def container(name, amount, **fields):
        return {"name": name, "resources": {"requests": {"example.com/gpu": str(amount)}}, **fields}

    init = [container("sidecar", 1, restartPolicy="Always"), container("setup", 4)]
    manifest = pod("x", initContainers=init, containers=[container("main", 2)])
    state = cluster(node("a"), device_class(extendedResourceName="example.com/gpu"), gpus("a", 8), manifest)
    waiting = state.pods["default/x"]
    (made,) = Engine(version=Version(36)).profile_for(waiting).reserve(waiting, "a", state)
    _, allocation, mappings = by_container(made, made.allocation, manifest["spec"])
    got = {name: set() for name in ("sidecar", "setup", "main")}
    for each in mappings:
        got[each["containerName"]] |= {g.device.name for g in allocation.grants if g.option == each["requestName"]}
    assert ({name: len(each) for name, each in got.items()}, len(allocation.grants)) == (
        {"sidecar": 1, "setup": 4, "main": 2},
        5,
    )
    assert not got["sidecar"] & (got["main"] | got["setup"])
