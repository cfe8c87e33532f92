"""What a pod holds of its node's four cores while it is being resized."""

from tests.scheduling.plugins.rows import Row, container, new, table, with_status
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.versions import Version
from trimtab.testing import cluster, node, pod

INFEASIBLE = [{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]


def granted(actual, allocated):
    return {"resources": {"requests": {"cpu": actual}}, "allocatedResources": {"cpu": allocated}}


def whole(asked, actual, allocated, **status):
    resized = pod("old", on="a", resources={"requests": {"cpu": asked}})
    return [node("a"), with_status(resized, **granted(actual, allocated), **status)]


def trading(**status):
    """One container grows from one core to two, and the other shrinks from two to one."""
    resized = pod("old", on="a", containers=[container("up", "2"), container("down", "1")])
    statuses = [{"name": name} | granted(cores, cores) for name, cores in (("up", "1"), ("down", "2"))]
    return [node("a"), with_status(resized, containerStatuses=statuses, **status)]


@table(
    Row("a shrinking pod holds what it still has", whole("1", "3", "1"), new(cpu=2), fits="", version="1.36.2"),
    Row("or what is allocated to it", whole("1", "1", "3"), new(cpu=2), fits="", version="1.36.2"),
    Row("a growing pod holds what it asks", whole("3", "1", "1"), new(cpu=2), fits="", version="1.36.2"),
    Row(
        "unless the kubelet has refused",
        whole("3", "1", "1", conditions=INFEASIBLE),
        new(cpu=2),
        fits="a",
        version="1.36.2",
    ),
    Row("the amounts are not added", whole("2", "2", "2"), new(cpu=2), fits="a", version="1.36.2"),
    Row("1.37 counts a pod-level resize too", whole("1", "3", "1"), new(cpu=2), fits="", version="1.37"),
    Row("each container holds its larger amount", trading(), new(cpu=1), fits="", version="1.36.2"),
    Row("1.37 compares the sums", trading(), new(cpu=1), fits="a", version="1.37"),
    Row("which still hold room", trading(), new(cpu="1001m"), fits="", version="1.37"),
    Row("and takes the pod's own if it has them", trading(**granted("4", "3")), new(cpu=1), fits="", version="1.37"),
    Row(
        "scores follow the sums",
        [trading(), node("b"), pod("same", on="b", containers=[container("up", "2"), container("down", "1")])],
        new(cpu="500m"),
        scores={"a": 54, "b": 54},
        version="1.37",
    ),
    Row(
        "a victim frees no more than its sum",
        [trading(), pod("kept", on="a", cpu=1, priority=9)],
        new(cpu="3500m", priority=5),
        says="preemption: 0/1 nodes are available: 1 Insufficient cpu.",
        version="1.37",
    ),
)
def test_resizes(check, row):
    check("NodeResourcesFit", row)


def test_a_replacement_holds_only_what_its_spec_asks():
    state, engine = cluster(whole("1", "3", "3"), pod("next", cpu=3)), Engine(version=Version(37))
    waiting = state.pods["default/next"]
    assert engine.decide(waiting, state).node is None
    engine.assume(state.pods["default/old"].renewed("old", "another", None), "a", state)
    assert engine.decide(waiting, state).node == "a"
