import pytest

from tests.descheduling.cycle.world import World, put
from tests.descheduling.plans import NOW, TAINTS, commands, prefers, retiring
from trimtab.descheduling.cycle.rehearsal import hold_in_any_order
from trimtab.descheduling.goals import Onto, Restart
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.planner.validator import Validator
from trimtab.descheduling.registry import PLUGINS
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, pod, workload

LIKES_B = prefers("kubernetes.io/hostname", "b")


def hold(planned, state, exiting=()):
    with state.trial():
        return hold_in_any_order(planned, exiting, Validator(state, Engine(), NOW, PlanOptions()))


def each_alone(state, **goals):
    def alone(name, goal):
        def balance(self, planner):
            planner.try_move(planner.cluster.pods[f"default/{name}-0"], goal)

        plugins = {**PLUGINS, "Custom": type("Custom", (Strategy,), {"balance": balance})}
        (command,) = commands(state, {"Custom": {}}, plugins=plugins)
        return command

    return [alone(name, goal) for name, goal in goals.items()]


@pytest.mark.parametrize("bystanders", [0, 1, 2, 6])
@pytest.mark.parametrize(("room_on_c", "holds"), [(4, False), (6, True)])
def test_moves_must_hold_in_every_order_however_many_they_are(bystanders, room_on_c, holds):
    # If small arrives first it takes c, the only node that big fits on.
    others = [workload(f"tiny{n}", ["a"]) for n in range(bystanders)]
    apps = workload("big", ["a"], cpu=4), workload("small", ["a"], cpu=1), others
    state = cluster(retiring("a", cpu=8), node("b", cpu=2), node("c", cpu=room_on_c), apps)
    planned = commands(state, TAINTS)
    assert len(planned) == 2 + bystanders
    assert hold(planned, state) is holds


@pytest.mark.parametrize(("cpu", "holds"), [(4, False), (5, True)])
def test_moves_must_hold_while_the_old_pods_terminate(cpu, holds):
    # With both of y's pods on b, x would be sent to c.
    apps = workload("x", ["a"], cpu=2, affinity=LIKES_B), workload("y", ["b"], cpu=1.5, affinity=LIKES_B)
    state = cluster(retiring("a"), node("b", cpu=cpu), node("c"), apps)
    assert hold(each_alone(state, x=Onto("", ["b"]), y=Restart("")), state) is holds


@pytest.mark.parametrize(("priority", "holds"), [(100, False), (0, True)])
def test_a_replacement_may_wait_for_room_but_not_preempt_for_it(priority, holds):
    apps = workload("x", ["a"], cpu=2, priority=priority), workload("y", ["b"], cpu=1.5)
    state = cluster(retiring("a"), node("b"), apps)
    assert hold(each_alone(state, x=Onto("", ["b"]), y=Restart("")), state) is holds


def test_a_move_is_rehearsed_once_more_just_before_its_eviction():
    """While it was being prepared, the room that both replacements need has shrunk."""
    apps = workload("big", ["a", "far"], cpu=4), workload("small", ["a", "far"], cpu=1)
    residents = pod("on-b", on="b"), pod("on-c", on="c")
    state = cluster(retiring("a", cpu=8), node("b", cpu=2), node("c", cpu=6), node("far", cpu=5), apps, residents)
    world = World(state, commands(state, TAINTS), slots=2)
    world.pipeline.launch(world.pipeline.next(NOW), NOW)
    second = world.pipeline.next(NOW)
    assert world.pipeline.confirm(second, NOW)
    put(state, node("c", cpu=4))
    assert world.pipeline.confirm(second, NOW) is None
    assert not world.pipeline.refused


def test_the_holds_of_the_moves_count():
    apps = workload("api", ["a"], cpu=1), workload("web", ["a"], cpu=1), pod("job", cpu=8)
    state = cluster(node("a", cpu=8), node("b", cpu=2.5), apps)
    planned = commands(state, {"MakeRoom": {}})
    assert len(planned) == 2 and "holding a" in planned[0].move.reason
    assert hold(planned, state)


def test_moves_must_hold_once_the_pods_of_earlier_moves_have_gone():
    apps = workload("x", ["a"], cpu=1), workload("y", ["a"]), pod("earlier", on="c", cpu=16)
    state = cluster(retiring("a"), node("b"), node("c", cpu=16), apps)
    planned = each_alone(state, x=Onto("", ["b"]), y=Restart(""))
    assert hold(planned, state)
    assert not hold(planned, state, ["default/earlier"])


@pytest.mark.parametrize(("cpu", "holds"), [(3, False), (4, True)])
def test_steered_moves_must_fit_their_nodes_together(cpu, holds):
    state = cluster(retiring("a"), node("b", cpu=cpu), workload("x", ["a"], cpu=2), workload("y", ["a"], cpu=2))
    planned = []
    for other in ("y", "x"):
        with state.trial():
            state.remove("Pod", f"default/{other}-0")
            planned += commands(state, TAINTS, steer=True)
    assert [command.move.confidence for command in planned] == ["steered"] * 2
    assert hold(planned, state) is holds
