from tests.analysis.drain.test_routine_drains import placeholders
from tests.descheduling.plans import deployment, moves, plan, retiring, skips
from trimtab.testing import cluster, node, workload

TAINTS = {"RemovePodsViolatingNodeTaints": {}}
HELD = retiring("a"), node("b"), node("c"), placeholders(["b", "c"]), workload("web", ["a"], cpu=2)


def test_a_policy_moves_a_pod_into_a_placeholders_room():
    made = plan(cluster(*HELD), TAINTS)
    assert [move.among for move in made.moves] == [{"b", "c"}]


def test_not_if_the_scheduler_could_preempt_one_on_a_node_that_will_not_do():
    made = plan(cluster(*HELD), TAINTS, suspect_nodes={"c": "it is suspect"})
    assert skips(made)["web-0"] == "LandingUncertain"


def test_not_if_the_scheduler_might_look_only_at_nodes_with_real_victims():
    names = [f"n{n}" for n in range(100)]
    others = [node(name) for name in names], workload("low", names, cpu=3)
    state = cluster(retiring("a"), node("b"), *others, placeholders(["b"]), workload("web", ["a"], cpu=2, priority=9))
    assert skips(plan(state, TAINTS)) == {"web-0": "WouldPreempt"}


def test_packing_leaves_the_headroom_alone():
    state = cluster(node("a", cpu=16), node("b"), placeholders(["b"]), deployment("web", ["a"], cpu=2))
    assert moves(plan(state, {"HighNodeUtilization": {"thresholds": {"cpu": 30}}}, surge=True)) == []
