from tests.descheduling.plans import ANTI_AFFINITY, HIGH, TAINTS, plan
from trimtab.testing import cluster, node, workload


def test_strategies_with_nothing_to_do_share_one_note():
    notes = plan(cluster(node("a"), node("b"), workload("web", ["a"])), TAINTS | ANTI_AFFINITY).notes
    assert notes[0] == f"{', '.join(TAINTS | ANTI_AFFINITY)}: nothing to do among 1 pod on 2 nodes"


def test_a_refusal_says_that_only_tainted_nodes_have_room():
    train = workload("train", ["gpu"], cpu=2, tolerations=[{"operator": "Exists"}])
    state = cluster(node("a"), node("gpu", taints=["gpu:NoSchedule"]), train, workload("web", ["a"], cpu=1))
    assert {skip.detail for skip in plan(state, TAINTS | HIGH).skipped} == {
        "only gpu would stay in use, and there it would meet a NoSchedule taint that it does not tolerate"
    }


def test_when_every_node_is_underused_the_note_points_to_consolidate():
    assert "Consolidate" in plan(cluster(node("a"), node("b"), workload("web", ["a", "b"])), HIGH).notes[0]
