from tests.scheduling.plugins.rows import (
    REQUIRED,
    ZONE,
    Row,
    container,
    new,
    nominated,
    table,
    terminating,
    with_status,
)
from trimtab.testing import budget, node, pod

NODES = [node("a"), node("b")]
URGENT = new(cpu=2, priority=100)
PREEMPTED = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}
PORT = [container("main", ports=[{"containerPort": 80, "hostPort": 80}])]
APART = {"podAntiAffinity": {REQUIRED: [{"topologyKey": ZONE, "labelSelector": {"matchLabels": {"app": "x"}}}]}}


def old(name, on, cpu, priority=0, day=1, **fields):
    running = pod(name, on=on, cpu=cpu, priority=priority, labels={"app": name}, **fields)
    return with_status(running, startTime=f"2026-01-0{day}T00:00:00Z")


@table(
    Row("the least important pod goes", [NODES[0], old("x", "a", 2, 1), old("y", "a", 2, 2)], URGENT, preempts="a: x"),
    Row(
        "among equals, the one that started last",
        [NODES[0], old("x", "a", 2), old("y", "a", 2, day=2)],
        URGENT,
        preempts="a: y",
    ),
    Row("a small pod stays if it can", [NODES[0], old("x", "a", 1), old("y", "a", 3, 1)], URGENT, preempts="a: y"),
    Row(
        "a pod whose budget would break is spared first",
        [NODES[0], old("x", "a", 2, 1), old("y", "a", 2, 2), budget("x", allowed=0)],
        URGENT,
        preempts="a: y",
    ),
    Row("but it goes if it must", [NODES[0], old("x", "a", 4), budget("x", allowed=0)], URGENT, preempts="a: x"),
    Row(
        "the node that breaks no budget wins",
        [NODES, old("x", "a", 4), old("y", "b", 4, 50), budget("x", allowed=0)],
        URGENT,
        preempts="b: y",
    ),
    Row(
        "then the one whose top victim is lowest",
        [NODES, old("x", "a", 4, 2), old("y", "b", 2, 1), old("z", "b", 2, 1, day=2)],
        new(cpu=4, priority=100),
        preempts="b: y z",
    ),
    Row(
        "then the one with fewer victims",
        [NODES, old("x", "a", 4), old("y", "b", 2, day=2), old("z", "b", 2, day=3)],
        new(cpu=4, priority=100),
        preempts="a: x",
    ),
    Row(
        "then the one whose victim started last",
        [NODES, old("x", "a", 4), old("y", "b", 4, day=2)],
        URGENT,
        preempts="b: y",
    ),
    Row(
        "the holder of a port goes, whatever its size",
        [NODES[0], old("x", "a", 1), old("y", "a", 0, 1, containers=PORT)],
        new(priority=100, containers=PORT),
        preempts="a: y",
    ),
    Row(
        "a rival on another node of the zone cannot be preempted",
        [node("a", zone="1", taints=["t:NoSchedule"]), node("b", zone="1"), old("x", "a", 1), old("y", "b", 1)],
        new(priority=100, affinity=APART),
        says="1 Preemption is not helpful for scheduling, 1 node(s) didn't match pod anti-affinity rules.",
    ),
    Row(
        "room is left for a nominated pod",
        [NODES[0], old("x", "a", 2, 1), old("y", "a", 2), nominated(pod("z", cpu=2, priority=100), "a")],
        URGENT,
        preempts="a: x y",
    ),
    Row(
        "equals are safe",
        [NODES[0], old("x", "a", 4, 100)],
        URGENT,
        says="1 No preemption victims found for incoming pod.",
    ),
    Row(
        "a patient pod waits",
        [NODES[0], old("x", "a", 4)],
        new(cpu=2, priority=100, preemptionPolicy="Never"),
        says="not eligible due to preemptionPolicy=Never.",
    ),
    Row(
        "so does one whose victims are leaving",
        [NODES[0], terminating(with_status(old("x", "a", 4), conditions=[PREEMPTED]))],
        nominated(URGENT, "a"),
        says="not eligible due to a terminating pod on the nominated node.",
    ),
)
def test_default_preemption(check, row):
    check("DefaultPreemption", row)
