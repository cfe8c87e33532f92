import pytest

from tests.descheduling.cycle.world import World, put, services
from tests.descheduling.plans import DUPLICATES, LOW, NOW, RESTART, TAINTS, commands, retiring
from trimtab.descheduling.goals import Onto
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.registry import PLUGINS
from trimtab.testing import budget, cluster, node, pod, workload


def names(flights):
    return [flight.pod.name for flight in flights]


def test_it_starts_with_one_move_and_doubles_with_each_success_up_to_sixteen():
    world, sizes = World(services(40)), []
    for _ in range(7):
        world.start()
        sizes.append(len(world.pipeline.flights))
        for flight in world.pipeline.flights:
            world.bind(flight)
        world.ready(world.pipeline.flights[0])
    assert sizes == [1, 2, 4, 8, 16, 16, 16]


def test_a_failure_begins_slow_start_again():
    world = World(services(8), slots=2)
    world.start()
    world.wait(301)
    assert len(world.start()) == 1


def test_looking_changes_nothing():
    world = World(services(3), slots=16)
    world.pipeline.launch(world.pipeline.next(NOW), NOW)
    before = set(world.state.objects())
    assert world.pipeline.next(NOW)
    assert set(world.state.objects()) == before


def test_the_least_risky_move_goes_first():
    state = services(1, ["old"], workload("spare", ["old", "new"]))
    riskiest_first = sorted(commands(state, TAINTS), key=lambda command: not command.move.outage)
    assert names(World(state, riskiest_first).start()) == ["spare-0"]


def test_only_one_move_at_a_time_leaves_a_workload_without_a_ready_pod():
    world = World(services(3, ["old"], workload("spare", ["old", "new"])), slots=16)
    spare, first = world.start()
    assert names([spare, first]) == ["spare-0", "app00-0"]
    world.bind(first)
    assert not world.start()
    world.ready(first)
    assert names(world.start()) == ["app01-0"]


def test_an_outage_that_may_have_begun_unseen_bars_the_next():
    world = World(services(2, ["old"]), slots=16)
    world.pipeline.has_outage_in_doubt = True
    assert not world.start()


def test_the_first_pod_for_a_node_that_has_started_none_goes_alone():
    apps = [workload(f"app{n}", ["old", "full"]) for n in range(3)]
    daemon = workload("agent", ["new"], kind="DaemonSet")[1:]
    world = World(cluster(retiring("old"), node("full", pods=3), node("new"), daemon, apps), slots=16)
    (first,) = world.start()
    world.bind(first)
    assert not world.start()
    world.ready(first)
    assert len(world.start()) == 2


def test_nothing_starts_while_a_replacement_is_slow_to_be_created_or_bound():
    world = World(services(4), slots=2)
    stuck, fine = world.start()
    world.create(stuck)
    world.wait(11)
    world.ready(fine)
    assert not world.start()
    world.bind(stuck)
    assert len(world.start()) == 2


def test_neither_a_slow_start_nor_a_slow_exit_holds_up_the_others():
    world = World(services(3), slots=2)
    slow, quick = world.start()
    world.bind(slow)
    world.ready(quick)
    assert world.state.pods[quick.move.pod].terminating
    assert names(world.start()) == ["app02-0"]


@pytest.mark.parametrize(("budgets", "together"), [([], 1), ([budget("app00", allowed=3)], 2)])
def test_a_workload_loses_several_pods_at_once_only_under_a_budget_and_after_one_success(budgets, together):
    world = World(services(1, ["old"] * 3 + ["new"] * 9, *budgets), slots=16)
    (first,) = world.start()
    world.bind(first)
    assert not world.start()
    world.ready(first)
    (second,) = world.start()
    world.bind(second)
    third = world.start()
    assert len(world.pipeline.flights) == together
    world.ready(second)
    assert world.pipeline.flights == third and all(flight.replacement is None for flight in third)


def test_moves_about_siblings_never_overlap():
    state = cluster(node("a"), node("b"), node("c"), node("d"), workload("web", ["a"] * 4), budget("web", allowed=3))
    world = World(state, commands(state, DUPLICATES), slots=16)
    world.ready(*world.start())
    world.bind(*world.start())
    assert not world.start()


def test_a_move_that_holds_only_in_one_order_waits_until_the_other_is_bound():
    apps = workload("big", ["a", "full"], cpu=4), workload("small", ["a", "full"], cpu=1)
    residents = pod("r1", on="b"), pod("r2", on="c")
    state = cluster(retiring("a", cpu=8), node("full", cpu=5), node("b", cpu=2), node("c"), apps, residents)
    world = World(state, slots=16)
    (big,) = world.start()
    world.create(big)
    assert not world.start()
    world.bind(big)
    assert [flight.move.to for flight in world.start()] == ["b"]


def test_moves_for_load_are_left_for_the_next_plan_while_others_can_go():
    apps = [workload("api", ["a"], cpu=1), workload("web", ["c"] * 3, cpu=1)]
    state = cluster(retiring("a"), node("b", cpu=16), node("c"), apps)
    planned = commands(state, TAINTS | LOW)
    with state.trial():
        world = World(state, planned, slots=16)
        world.ready(*(started := world.start()))
        assert (names(started), world.start(), world.pipeline.needs_plan) == (["api-0"], [], True)
    put(state, budget("api", allowed=0))
    assert names(World(state, planned).start()) == ["web-0"]


def test_a_refilled_budget_asks_for_a_plan_while_other_moves_are_under_way():
    state = services(2)
    world = World(state, slots=2)
    world.pipeline.load(commands(state, TAINTS), held_back={"default/ReplicaSet/app00"})
    quick, slow = world.start()
    world.bind(slow)
    assert not (world.start() or world.pipeline.needs_plan)
    world.ready(quick)
    assert not world.start() and world.pipeline.needs_plan


def test_a_plan_that_was_made_while_something_failed_is_not_used():
    world = World(services(2))
    world.pipeline.before_plan()
    world.pipeline.discard()
    world.pipeline.load(commands(world.state, TAINTS))
    assert not world.start() and world.pipeline.needs_plan


def test_a_workload_with_a_young_pod_that_is_still_starting_is_left_alone():
    world = World(services(1))
    world.state.put(world.state.pods["default/app00-1"].changed(ready=False, created=NOW))
    assert not world.start()
    assert "not Ready yet" in world.pipeline.leave_alone["default/ReplicaSet/app00"]


@pytest.mark.parametrize(
    ("on", "runs_a_pod", "probes"),
    [(["old", "full"], False, 1), (["old"], True, 1), (["old"], False, 0)],
    ids=["a spare pod", "a last pod, on a node that runs others", "a last pod, on a node that runs nothing"],
)
def test_a_suspect_node_gets_one_pod_at_a_time_and_no_blind_outage(on, runs_a_pod, probes):
    apps = [workload(f"app{n}", on) for n in range(3)] + [pod("resident", on="new")] * runs_a_pod
    world = World(cluster(retiring("old"), node("full", pods=3, unschedulable=True), node("new"), apps), slots=16)
    world.pipeline.suspects = {"new"}
    assert len(world.start()) == probes


def test_a_group_keeps_its_order_whatever_the_risks():
    """`first` leaves b for c, which makes room on b for `second`."""
    first = workload("first", ["b"], cpu=3, nodeSelector={"disk": "x"})
    second = workload("second", ["a", "full"], cpu=3, nodeSelector={"net": "x"})
    b = node("b", labels={"disk": "x", "net": "x"})
    others = node("c", labels={"disk": "x"}), node("full", cpu=3, labels={"net": "x"})
    state = cluster(retiring("a"), b, others, first, second, pod("r", on="c"))

    class Chain(Strategy):
        def balance(self, planner):
            pods = [planner.cluster.pods[key] for key in ("default/first-0", "default/second-0")]
            planner.try_move(pods, Onto("chain", ["b", "c"]))

    planned = commands(state, {"Chain": {}}, plugins={**PLUGINS, "Chain": Chain}, steer=True)
    assert [(each.pod.name, each.move.to) for each in planned] == [("first-0", "c"), ("second-0", "b")]
    world, moved = World(state, planned), []
    while started := world.start():
        moved += [each.pod.name for each in started]
        world.ready(*started)
        world.state.remove("Pod", started[0].move.pod)
    assert moved == ["first-0", "second-0"]


@pytest.mark.parametrize("configured", [RESTART, TAINTS], ids=["restarted", "evicted for good"])
def test_a_daemon_set_loses_one_pod_at_a_time(configured):
    state = cluster(retiring("a"), retiring("b"), workload("cni", ["a", "b"], kind="DaemonSet")[1:])
    world = World(state, commands(state, configured | {"DefaultEvictor": {"evictDaemonSetPods": True}}), slots=16)
    (first,) = world.start()
    world.wait(5)
    assert not world.start()
    state.remove("Pod", first.move.pod)
    world.wait(0)
    if configured is RESTART:
        world.create(first, key="default/elsewhere", uid="elsewhere", node_name="b", ready=True)
        world.bind(first, "a")
        assert not world.start()
        world.create(first, node_name="a", ready=True)
        world.wait(0)
    assert names(world.start()) == ["cni-1"]
