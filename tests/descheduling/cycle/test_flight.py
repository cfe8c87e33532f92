import pytest
from msgspec.structs import replace

from tests.descheduling.cycle.world import World, put, services
from tests.descheduling.plans import TAINTS, commands, deployment, retiring
from trimtab.descheduling.cycle.flight import Result, Stage
from trimtab.objects.kinds import SURGE_KINDS
from trimtab.objects.meta import FrozenMap
from trimtab.testing import budget, cluster, node, pod, workload


def flying(state=None, **options):
    state = state or services(1, ["old", "new", "new"])
    world = World(state, commands(state, TAINTS, **options))
    (flight,) = world.start()
    return world, flight


def edit(world, flight, **fields):
    world.state.put(replace(world.state.workload_of(flight.pod), **fields))
    world.wait(0)


def test_a_move_is_done_when_its_replacement_is_ready():
    world, flight = flying()
    stages = [flight.stage]
    for step in (world.create, world.bind, world.ready):
        step(flight)
        stages.append(flight.stage)
    assert stages == [Stage.CREATING, Stage.BINDING, Stage.STARTING, Stage.OVER]
    assert (flight.result, flight.miss) == (Result.SUCCEEDED, None)


@pytest.mark.parametrize(("steps", "why"), [(0, "nothing had replaced it"), (1, "not bound"), (2, "not Ready")])
def test_it_fails_at_any_stage_once_the_time_is_up(steps, why):
    world, flight = flying()
    for step in (world.create, world.bind)[:steps]:
        step(flight)
    world.wait(299)
    assert flight.stage is not Stage.OVER
    world.wait(2)
    assert flight.result is Result.FAILED and why in flight.why


def test_a_replacement_that_is_lost_gets_a_successor():
    world, flight = flying()
    world.create(flight, node_name="new", phase="Failed")
    assert flight.stage is Stage.CREATING
    world.create(flight, key="default/another", uid="another", node_name="new", ready=True)
    world.wait(0)
    assert (flight.result, flight.replacement.uid) == (Result.SUCCEEDED, "another")


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"replicas": 2}, "scaled down"),
        ({"deleted": True}, "deleted"),
        ({"uid": "new"}, "deleted"),
        ({"update_revision": "2"}, "rolling out"),
        ({"stopped": True}, "suspended"),
    ],
)
def test_an_owner_that_no_longer_wants_the_replacement_is_no_failure(change, why):
    world, flight = flying()
    world.bind(flight)
    edit(world, flight, **change)
    assert (flight.stage, flight.result, flight.unwanted) == (Stage.OVER, Result.MOOT, True)
    assert why in flight.why


def test_an_owner_that_scales_down_and_still_needs_the_replacement_is_waited_for():
    world, flight = flying()
    world.state.remove("Pod", "default/app00-2")
    edit(world, flight, replicas=2)
    world.wait(301)
    assert flight.result is Result.FAILED


def test_a_pod_that_was_not_ready_is_not_waited_for():
    state = services(1)
    state.put(state.pods["default/app00-0"].changed(ready=False))
    world, flight = flying(state)
    world.bind(flight)
    assert (flight.stage, flight.result) == (Stage.OVER, Result.MOOT)


@pytest.mark.parametrize(("on", "result"), [(["old"], Result.FAILED), (["old", "full"], Result.MOOT)])
def test_a_pod_that_is_left_pending_on_purpose_must_recover_only_if_it_was_the_last(on, result):
    world, flight = flying(
        cluster(retiring("old"), node("full", unschedulable=True), workload("web", on)), allow_pending=True
    )
    world.create(flight)
    world.wait(301)
    assert flight.result is result


def test_the_time_of_a_replacement_that_follows_the_old_pods_exit_starts_with_that():
    world, flight = flying(services(1, ["old"], kind="StatefulSet"))
    world.wait(29)
    assert not flight.is_stalling(world.now)
    world.wait(299)
    assert flight.stage is Stage.CREATING
    world.wait(2)
    assert flight.result is Result.FAILED


def test_it_gives_the_budget_a_moment_to_refill():
    world, flight = flying(services(1, ["old", "new"], budget("app00", allowed=1)))
    put(world.state, budget("app00", allowed=0))
    world.ready(flight)
    assert flight.stage is Stage.SETTLING
    put(world.state, budget("app00", allowed=1))
    world.wait(0)
    assert flight.result is Result.SUCCEEDED


def surging():
    nodes = retiring("old"), node("new"), pod("resident", on="new")
    world, flight = flying(cluster(nodes, deployment("web", ["old"]), kinds=SURGE_KINDS), surge=True)
    assert flight.surges and not flight.move.outage
    world.wait(0)
    return world, flight


def test_a_surge_asks_for_the_eviction_only_while_its_replacement_is_ready():
    world, flight = surging()
    world.bind(flight)
    assert flight.stage is Stage.STARTING
    world.ready(flight)
    assert flight.stage is Stage.RETIRING
    world.state.remove("Pod", flight.move.pod)
    world.wait(0)
    world.wait(0)
    assert flight.result is Result.SUCCEEDED


def test_a_surge_waits_for_min_ready_seconds():
    state = cluster(retiring("old"), node("new"), deployment("web", ["old"]), kinds=SURGE_KINDS)
    (owner,) = state.all("ReplicaSet").values()
    state.put(replace(owner, min_ready_seconds=400))
    world, flight = flying(state, surge=True)
    world.ready(flight)
    world.wait(399)
    assert flight.stage is Stage.PROVING
    world.wait(1)
    assert flight.stage is Stage.RETIRING


def test_a_surge_that_misses_is_given_up_at_once():
    world, flight = surging()
    world.bind(flight, "old")
    assert (flight.stage, flight.retired, flight.miss) == (Stage.OVER, False, "it came back to old")


def test_a_surge_whose_pod_was_given_back_evicts_nothing():
    world, flight = surging()
    world.state.put(flight.pod)
    world.ready(flight)
    assert (flight.stage, flight.result, flight.retired) == (Stage.OVER, Result.MOOT, False)


def test_a_surge_does_not_evict_a_pod_that_has_been_protected_meanwhile():
    world, flight = surging()
    world.ready(flight)
    assert world.pipeline.protection(flight, world.now) is None
    old = flight.old_pod(world.state)
    world.state.put(old.changed(annotations=FrozenMap({**old.annotations, "karpenter.sh/do-not-disrupt": "true"})))
    assert "do-not-disrupt" in world.pipeline.protection(flight, world.now).detail


def test_our_own_eviction_is_not_taken_for_the_rollout_of_a_stateful_set():
    world, flight = flying(services(1, ["old", "new"], kind="StatefulSet"))
    edit(world, flight, updating=True)  # as under OnDelete, once a pod is missing
    assert flight.stage is Stage.CREATING


def test_a_rollout_of_a_service_that_is_down_does_not_end_its_outage():
    world, flight = flying(services(2, ["old"]))
    world.bind(flight)
    edit(world, flight, update_revision="2")
    assert flight.stage is Stage.STARTING and not world.start()
    world.wait(301)
    assert flight.result is Result.FAILED


def test_a_replacement_that_does_not_stay_ready_is_a_failure_at_once():
    world, flight = surging()
    world.ready(flight)
    world.bind(flight)
    assert (flight.stage, flight.result, flight.retired) == (Stage.OVER, Result.FAILED, False)
