import asyncio

import pytest

from trimtab.errors import InputError
from trimtab.kube.errors import NotLeader
from trimtab.kube.resources import CONFIG_MAPS
from trimtab.live.election import Election, Elector
from trimtab.live.lifecycle import background

LEASE = "kube-system/shared"
ELECTION = Election("kube-system", "shared", lease_duration=60, renew_deadline=40, retry_period=0.1)


def holder(plane):
    lease = plane.api.get("Lease", LEASE)
    return lease and lease["spec"].get("holderIdentity")


async def test_the_lease_passes_to_client_go_and_back(plane, client, until):
    elector, done = Elector(client, ELECTION), asyncio.Event()
    settings = {"leaderElect": True, "resourceName": "shared", "retryPeriod": "200ms"}
    async with background(elector.lead(done.wait)):
        await until(lambda: elector.is_leader)
        scheduler = await asyncio.to_thread(plane.start_scheduler, {"leaderElection": settings})
        assert holder(plane) == elector.identity
        done.set()
        await until(lambda: holder(plane) not in ("", elector.identity))
    async with background(elector.lead(asyncio.Event().wait)):
        await asyncio.sleep(0.5)
        assert not elector.is_leader
        scheduler.stop()
        await until(lambda: elector.is_leader)
    assert plane.api.get("Lease", LEASE)["spec"]["leaseTransitions"] == 2


async def test_a_leader_whose_lease_is_taken_stops_and_cannot_write(plane, client, until):
    elector, stopped = Elector(client, ELECTION), []

    async def work():
        try:
            await asyncio.Event().wait()
        finally:
            stopped.append(elector.is_leader)

    async with background(elector.lead(work)):
        await until(lambda: elector.is_leader)
        plane.api.patch("Lease", LEASE, {"spec": {"holderIdentity": "another"}})
        await until(lambda: stopped)
        with pytest.raises(NotLeader):
            await client.request("POST", CONFIG_MAPS.path("default/"), {"metadata": {"name": "late"}})
    assert stopped == [False]
    assert holder(plane) == "another"


def test_timings_that_would_allow_two_leaders_are_refused():
    with pytest.raises(InputError, match="lease duration > renew deadline"):
        Election("a", "b", lease_duration=10, renew_deadline=10)
