from tests.descheduling.cycle.world import World, put, refusals, services
from tests.descheduling.plans import (
    DUPLICATES,
    HIGH,
    NOW,
    RESTART,
    TAINTS,
    commands,
    packing_engine,
    retiring,
)
from trimtab.descheduling.cycle.review import judge
from trimtab.descheduling.landing.outcome import apply_plan
from trimtab.descheduling.plan import Plan
from trimtab.scheduling.engine import Engine
from trimtab.testing import budget, cluster, node, pod, workload

ENGINE = Engine()


def test_a_second_look_sees_what_changed_since_the_plan():
    state = cluster(retiring("a"), node("b"), workload("web", ["a"], cpu=2))
    (move,) = commands(state, TAINTS)
    assert refusals([move], state) == []
    scratch = workload("web", ["a"], cpu=2, volumes=[{"name": "scratch", "emptyDir": {}}])
    namesake = workload("web", ["a"])
    namesake[1]["metadata"]["uid"] = "another"
    for change, code in (
        (pod("late", on="b", cpu=3), "WouldBePending"),
        (pod("waiting", cpu=3), "WouldBePending"),
        (node("a"), "NoGain"),
        (budget("web", allowed=0), "DisruptionBudget"),
        (scratch, "Protected"),
        (namesake, "PodGone"),
    ):
        with state.trial():
            put(state, change)
            assert refusals([move], state) == [code]


def test_a_pod_whose_phase_has_changed_is_spared():
    state = cluster(node("a"), node("b"), workload("web", ["a"]))
    planned = commands(state, RESTART)
    state.put(state.pods["default/web-0"].changed(phase="Succeeded"))
    assert refusals(planned, state) == ["PodGone"]


def test_the_look_after_preparing_notices_a_cordon():
    world = World(services(1))
    command = world.pipeline.next(NOW)
    assert world.pipeline.confirm(command, NOW)
    put(world.state, node("new", unschedulable=True))
    assert world.pipeline.confirm(command, NOW) is None


def test_a_move_that_has_become_an_outage_since_it_was_stored_is_called_off():
    world = World(services(1))
    command = world.pipeline.next(NOW)
    world.state.put(world.state.pods["default/app00-1"].changed(ready=False))
    assert world.pipeline.confirm(command, NOW) is None


def test_a_group_does_not_start_unless_all_of_it_can_go():
    engine = packing_engine()
    small = [workload(app, ["a"], cpu="400m") for app in ("api", "web")]
    state = cluster(node("a"), node("b"), small, pod("bare", on="b", cpu=2))
    planned = commands(state, HIGH, engine=engine)
    assert (len(planned), refusals(planned, state, engine)) == (2, [])
    put(state, budget("web", allowed=0))
    assert set(refusals(planned, state, engine)) == {"DisruptionBudget"}


def test_a_miss_is_a_landing_that_fails_its_goal_not_one_that_differs_from_the_prediction():
    state = cluster([node(name) for name in "abcd"], workload("web", ["a", "a", "b"], cpu=1))
    (move,), restart = commands(state, DUPLICATES), commands(state, RESTART)[0]
    (new,) = apply_plan(Plan((move.move,)), state, ENGINE, NOW).values()
    verdicts = {name: judge(move, new.changed(node_name=name), state) for name in "abcd"}
    assert verdicts["c"] is verdicts["d"] is None
    assert verdicts["a"] == "it came back to a"
    assert verdicts["b"].startswith("it landed on b")
    assert judge(restart, new.changed(node_name=restart.move.source), state) is None


def test_a_pod_or_node_that_has_left_the_policys_scope_is_spared():
    def scoped(pool="x", tier="batch"):
        others = [node(name, labels={"pool": "x"}) for name in "bc"]
        return cluster(retiring("a", labels={"pool": pool}), others, workload("web", ["a"], labels={"tier": tier}))

    policy = {"RemovePodsViolatingNodeTaints": {"labelSelector": {"matchLabels": {"tier": "batch"}}}}
    planned = commands(scoped(), policy, top={"nodeSelector": "pool=x"})
    assert refusals(planned, scoped()) == []
    assert refusals(planned, scoped(pool="y")) == ["Protected"]
    assert refusals(planned, scoped(tier="critical")) == ["NoGain"]


def test_a_namespace_that_opts_out_after_the_plan_is_spared():
    def labelled(answer):
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", "labels": {"go": answer}}}
        return cluster(retiring("a"), node("b"), namespace, workload("api", ["a"]), workload("web", ["a"]))

    evictor = {"DefaultEvictor": {"namespaceLabelSelector": {"matchLabels": {"go": "yes"}}}}
    planned = commands(labelled("yes"), TAINTS | evictor)
    assert refusals(planned, labelled("yes")) == []
    assert refusals(planned, labelled("no")) == ["Protected"] * 2


def test_a_preemption_that_has_become_due_takes_the_budget():
    nodes = retiring("a"), node("b", cpu=2, labels={"disk": "ssd"}), node("c", cpu=8)
    state = cluster(nodes, workload("web", ["a", "b"], cpu=2), budget("web", allowed=1))
    planned = commands(state, TAINTS)
    put(state, pod("urgent", cpu=2, priority=1000, nodeSelector={"disk": "ssd"}))
    assert refusals(planned, state) == ["DisruptionBudget"]


def test_a_node_that_has_gained_a_pod_is_no_longer_emptied():
    state = cluster(node("a"), node("b"), workload("web", ["a"], cpu="500m"), workload("big", ["b"], cpu=3))
    planned = commands(state, HIGH, engine=packing_engine())
    put(state, pod("newcomer", on="a", cpu=2))
    assert refusals(planned, state, packing_engine()) == ["NoGain"]
