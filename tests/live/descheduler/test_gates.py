"""A gate that is due to be lifted while the applier waits for something else, such as proof of its view."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.descheduling.cycle.world import put, services
from tests.descheduling.plans import TAINTS, commands
from trimtab.descheduling.cycle.attempts import Attempt
from trimtab.descheduling.cycle.flight import Flight
from trimtab.kube.errors import NotLeader
from trimtab.live.moves.ways.gates import Gates
from trimtab.live.moves.ways.steering import Steering
from trimtab.live.moves.ways.way import Needs
from trimtab.live.moves.ways.webhook import GATE, Webhook
from trimtab.testing import workload


class Writes(list):
    is_deposed = False

    async def request(self, method, path, body, **_):
        if "status" in body and self.is_deposed:
            raise NotLeader("deposed")
        self.append(body["status"]["nominatedNodeName"] if "status" in body else "lift")


@pytest.fixture
async def gated():
    state, writes, now, timeout = services(2), Writes(), datetime.now(UTC), timedelta(minutes=5)
    command, gates = commands(state, TAINTS, steer=True)[0], Gates(writes, state)
    steering, flight = Steering(writes, Webhook(state), gates), Flight(command, state, now, timeout)
    await steering.prepare(command, Attempt.of(command, state, now, timeout))
    put(state, workload("app00", [None] * 3, schedulingGates=[{"name": GATE}])[3])
    return gates, steering, flight, writes


@pytest.mark.parametrize("was_followed", [False, True])
async def test_an_awaited_replacement_is_still_sent_to_its_node_and_only_once(gated, was_followed):
    gates, steering, flight, writes = gated
    if was_followed:
        await steering.execute(flight)
    await gates.sweep()
    assert flight.was_gated == was_followed
    (flight.replacement,) = gates.gated()
    await steering.execute(flight)
    assert (writes, flight.was_gated) == ([flight.move.to, "lift"], True)


@pytest.mark.parametrize("cause", ["the move ended", "the Lease was lost"])
async def test_otherwise_it_is_only_let_through(gated, cause):
    gates, steering, _, writes = gated
    if cause == "the move ended":
        await steering.undo(Needs())
    else:
        writes.is_deposed = True
    await gates.sweep()
    assert writes == ["lift"]
