"""An autoscaler may delete a node while the moves away from it are still under way."""

import pytest

from tests.descheduling.cycle.world import World
from tests.descheduling.plans import DUPLICATES, LOW, NOW, SPREAD, TAINTS, commands, retiring, spread
from trimtab.descheduling.cycle.review import judge
from trimtab.descheduling.landing.replacement import renew
from trimtab.testing import cluster, node, pod, workload


def test_the_next_move_waits_until_the_replacement_is_bound():
    apps = workload("first", ["a", "c"]), workload("second", ["b", "c"]), pod("stuck", cpu=100)
    world = World(state := cluster(retiring("a"), retiring("b"), node("c"), apps))
    (first,) = world.start()
    state.remove("Node", first.move.source)
    world.pipeline.pace.slots = 2
    world.pipeline.load(commands(state, TAINTS))
    assert world.start() == []
    world.ready(first)
    assert len(world.start()) == 1


@pytest.mark.parametrize("policy", [TAINTS, DUPLICATES, SPREAD, LOW], ids=lambda policy: next(iter(policy)))
def test_no_landing_is_a_miss(policy):
    rule = [spread("web", "kubernetes.io/hostname")] if policy is SPREAD else []
    web = workload("web", ["a"] * 3, cpu=1, topologySpreadConstraints=rule)
    others = [pod(f"on-{name}", on=name, cpu=0.1) for name in "bc"]
    state = cluster((retiring if policy is TAINTS else node)("a"), node("b"), node("c"), web, others)
    command = commands(state, policy)[0]
    elsewhere = renew(command.pod, state, NOW).changed(node_name="c" if command.move.to == "b" else "b")
    state.remove("Node", "a")
    assert judge(command, elsewhere, state) is None
