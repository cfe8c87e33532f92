"""When the old pod of a surge may go."""

from datetime import timedelta

import pytest

from tests.descheduling.cycle.world import TIMEOUT, World
from tests.descheduling.harm.test_no_replacement import quota
from tests.descheduling.plans import TAINTS, commands, deployment, retiring
from trimtab.testing import cluster, node, pod


def surging(count, *more):
    apps = [deployment(f"app{n}", ["old"]) for n in range(count)]
    state = cluster(retiring("old"), node("new"), pod("resident", on="new"), apps, more)
    return World(state, commands(state, TAINTS, surge=True))


@pytest.mark.parametrize("room", [1, 2, 3])
def test_surges_that_start_together_do_not_overdraw_a_quota(room):
    world = surging(3, quota({"pods": 4 + room}, {"pods": 4}))
    world.pipeline.pace.slots = 3
    assert len(world.start()) == room


def test_an_old_pod_stays_once_others_may_have_given_it_back():
    world = surging(1)
    (flight,) = world.start()
    world.ready(flight)
    assert world.pipeline.may_retire(flight, world.now + TIMEOUT)
    assert not world.pipeline.may_retire(flight, world.now + TIMEOUT + timedelta(seconds=1))
