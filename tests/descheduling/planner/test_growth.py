"""Zone and hostname constraints at once."""

from collections import Counter
from itertools import product
from random import Random

import pytest

from tests.descheduling.plans import DUPLICATES, LOW, NOW, SPREAD, moves, plan, skips, spread
from trimtab.descheduling.landing.outcome import apply_plan
from trimtab.descheduling.plan import Code
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, pod, workload

BOTH = [spread("web"), spread("web", "kubernetes.io/hostname")]


def shaped(zones, constraints=BOTH):
    """For each zone, the pods on each of its nodes."""
    counts = {f"{zone}-{at}": pods for zone, nodes in enumerate(zones) for at, pods in enumerate(nodes)}
    web = workload("web", list(Counter(counts).elements()), cpu=0.1, topologySpreadConstraints=constraints)
    return cluster([node(name, zone=name[0]) for name in counts], web)


def can_grow(state):
    return Engine().decide(next(iter(state.pods.values())).renewed("extra", "extra", NOW), state).node is not None


@pytest.mark.parametrize(("zones", "nodes", "pods"), list(product((2, 3, 4), (2, 3, 4), (2, 3, 4, 5, 6))))
def test_an_empty_zone_is_filled_evenly_in_the_fewest_moves(zones, nodes, pods):
    state = shaped([[pods] * nodes] * (zones - 1) + [[0] * nodes], BOTH[:: 1 if pods % 2 else -1])
    made = plan(state, SPREAD)
    apply_plan(made, state, Engine(), NOW)
    by_node = [len(state.pods_on(name)) for name in sorted(state.nodes)]
    by_zone = [sum(by_node[at : at + nodes]) for at in range(0, len(by_node), nodes)]
    assert max(by_node) - min(by_node) <= 1 and max(by_zone) - min(by_zone) <= 1
    assert len(made.moves) == sum(by_node) // zones  # what the empty zone needs at the least
    assert can_grow(state)


@pytest.mark.parametrize("seed", range(60))
def test_a_workload_that_could_grow_still_can(seed):
    random = Random(seed)
    state = shaped([[1, 0], *([random.randint(0, 6) for _ in range(random.randint(1, 4))] for _ in range(2))])
    for _ in range(2):
        could = can_grow(state)
        limit = {"maxNoOfPodsToEvictTotal": random.randint(1, 12)}
        apply_plan(plan(state, SPREAD | DUPLICATES, top=limit), state, Engine(), NOW)
        assert can_grow(state) or not could


def test_a_move_that_would_deadlock_the_constraints_is_refused():
    state = shaped([[0], [2, 1, 0]])  # after it, the emptiest zone would have only a node that is not the emptiest
    made = plan(state, SPREAD)
    assert can_grow(state) and not made.moves
    assert Code.WOULD_BLOCK in skips(made).values()


@pytest.mark.parametrize(("cpu", "expected"), [(3, []), (1, [("other-0", "b")])])
def test_balance_does_not_take_the_only_room_that_another_workloads_spread_allows(cpu, expected):
    web = workload("web", ["c"], cpu=cpu, topologySpreadConstraints=[spread("web")])
    nodes = node("a", zone="1"), node("b", zone="2"), node("c", zone="1", cpu=2 * cpu)
    state = cluster(nodes, web, workload("other", ["a"], cpu=1.5), pod("filler", on="a", cpu=2))
    assert moves(plan(state, LOW)) == expected
