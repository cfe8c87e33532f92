from tests.descheduling.plans import (
    DUPLICATES,
    HIGH,
    LOW,
    NOW,
    RESTART,
    TAINTS,
    commands,
    moves,
    packing_engine,
    retiring,
)
from trimtab.descheduling.execution.waves import judge, next_wave, recheck
from trimtab.descheduling.landing.outcome import apply_plan
from trimtab.descheduling.plan import Plan
from trimtab.scheduling.engine import Engine
from trimtab.testing import budget, cluster, node, pod, workload

ENGINE = Engine()


def put(state, *manifests):
    for each in cluster(*manifests).objects():
        state.put(each)


def test_a_wave_has_one_pod_of_each_owner_and_changes_nothing():
    state = cluster(retiring("a"), node("b"), workload("api", ["a", "a"]), workload("web", ["a"]))
    before = set(state.objects())
    wave = next_wave(commands(state, TAINTS), state, ENGINE, NOW)
    assert moves(wave) == [("api-0", "b"), ("web-0", "b")]
    assert [move.pod.key for move in wave.waiting] == ["default/api-1"]
    assert set(state.objects()) == before


def test_moves_that_hold_only_in_one_order_go_in_separate_waves():
    # If small arrived first it would take c, the only node that big fits on.
    state = cluster(
        retiring("a", cpu=8),
        node("b", cpu=2),
        node("c"),
        workload("big", ["a"], cpu=4),
        workload("small", ["a"], cpu=1),
    )
    first = next_wave(commands(state, TAINTS), state, ENGINE, NOW)
    assert moves(first) == [("big-0", "c")]
    apply_plan(Plan(tuple(each.move for each in first.moves)), state, ENGINE, NOW)
    assert moves(next_wave(first.waiting, state, ENGINE, NOW)) == [("small-0", "b")]


def test_moves_for_load_are_left_for_the_next_plan_while_others_can_go():
    apps = [workload("api", ["a"], cpu=1), workload("web", ["c"] * 3, cpu=1)]
    state = cluster(retiring("a"), node("b", cpu=16), node("c"), apps)
    planned = commands(state, TAINTS | LOW)
    wave = next_wave(planned, state, ENGINE, NOW)
    assert (moves(wave), wave.waiting, wave.postponed) == ([("api-0", "b")], (), planned[1:])
    put(state, budget("api", allowed=0))
    assert moves(next_wave(planned, state, ENGINE, NOW)) == [("web-0", "b")]


def test_a_wave_spends_a_shared_budget():
    shared = budget("all", allowed=2)
    shared["spec"]["selector"] = {}
    state = cluster(retiring("a"), node("b"), workload("api", ["a"]), workload("web", ["a"]), shared)
    planned = commands(state, TAINTS)
    put(state, shared | {"status": {"disruptionsAllowed": 1}})
    assert moves(next_wave(planned, state, ENGINE, NOW)) == [("api-0", "b")]


def test_recheck_sees_what_changed_since_the_plan():
    state = cluster(retiring("a"), node("b"), workload("web", ["a"], cpu=2))
    (move,) = commands(state, TAINTS)
    assert recheck(move, state, ENGINE, NOW) is None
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
            assert recheck(move, state, ENGINE, NOW).code == code
            assert [skip.code for skip in next_wave([move], state, ENGINE, NOW).refused] == [code]


def test_recheck_in_mid_wave_notices_a_cordon():
    state = cluster(retiring("a"), node("b"), workload("api", ["a"]), workload("web", ["a"]))
    first, second = commands(state, TAINTS)
    assert recheck(second, state, ENGINE, NOW, [first]) is None
    put(state, node("b", unschedulable=True))
    assert recheck(second, state, ENGINE, NOW, [first]).code == "LandingUncertain"


def test_a_group_does_not_start_unless_all_of_it_can_go():
    engine = packing_engine()
    small = [workload(app, ["a"], cpu="400m") for app in ("api", "web")]
    state = cluster(node("a"), node("b"), small, pod("bare", on="b", cpu=2))
    planned = commands(state, HIGH, engine=engine)
    assert len(next_wave(planned, state, engine, NOW).moves) == 2
    put(state, budget("web", allowed=0))
    assert next_wave(planned, state, engine, NOW).moves == ()


def test_a_miss_is_a_landing_that_fails_its_goal_not_one_that_differs_from_the_prediction():
    state = cluster([node(name) for name in "abcd"], workload("web", ["a", "a", "b"], cpu=1))
    (move,), restart = commands(state, DUPLICATES), commands(state, RESTART)[0]
    (new,) = apply_plan(Plan((move.move,)), state, ENGINE, NOW).values()
    verdicts = {name: judge(move, new.changed(node_name=name), state) for name in "abcd"}
    assert verdicts["c"] is verdicts["d"] is None
    assert verdicts["a"] == "it came back to a"
    assert verdicts["b"].startswith("it landed on b")
    assert judge(restart, new.changed(node_name=restart.move.source), state) is None


def refusals(planned, state, engine=ENGINE):
    return [skip.code for skip in next_wave(planned, state, engine, NOW).refused]


def test_a_pod_or_node_that_has_left_the_policys_scope_is_spared():
    def scoped(pool="x", tier="batch"):
        others = [node(name, labels={"pool": "x"}) for name in "bc"]
        return cluster(retiring("a", labels={"pool": pool}), others, workload("web", ["a"], labels={"tier": tier}))

    policy = {"RemovePodsViolatingNodeTaints": {"labelSelector": {"matchLabels": {"tier": "batch"}}}}
    planned = commands(scoped(), policy, top={"nodeSelector": "pool=x"})
    assert refusals(planned, scoped()) == []
    assert refusals(planned, scoped(pool="y")) == ["Protected"]
    assert refusals(planned, scoped(tier="critical")) == ["NoGain"]


def test_a_namespace_that_opts_out_in_the_middle_of_a_wave_is_spared():
    def labelled(answer):
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", "labels": {"go": answer}}}
        return cluster(retiring("a"), node("b"), namespace, workload("api", ["a"]), workload("web", ["a"]))

    evictor = {"DefaultEvictor": {"namespaceLabelSelector": {"matchLabels": {"go": "yes"}}}}
    first, second = commands(labelled("yes"), TAINTS | evictor)
    assert recheck(second, labelled("yes"), ENGINE, NOW, in_flight=[first]) is None
    assert recheck(second, labelled("no"), ENGINE, NOW, in_flight=[first]).code == "Protected"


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
