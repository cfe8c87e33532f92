"""SchedulingGates, PrioritySort and NodeName, which no probe of kube-scheduler's decisions can reach."""

from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, pod


def test_a_gated_pod_is_not_placed():
    state = cluster(node("a"), pod("held", schedulingGates=[{"name": "example.com/quota"}]))
    [placement] = Engine().place(state)
    assert placement.node is None
    assert "example.com/quota" in placement.message


def test_higher_priorities_are_tried_first():
    state = cluster(node("a"), pod("low", priority=-1), pod("plain"), pod("urgent", priority=9))
    assert [each.name for each in Engine().queue(state)] == ["urgent", "plain", "low"]


def test_a_pod_that_names_a_node_fits_no_other():
    state = cluster(node("a"), node("b"), pod("pinned", on="b"))
    assert Engine().decide(state.pods["default/pinned"], state).feasible_nodes == ["b"]
