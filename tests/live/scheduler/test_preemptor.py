from tests.live.scheduler.rig import pod, priority_class
from trimtab.testing import budget, node

CLASSES = [
    priority_class("low", 1),
    priority_class("middle", 10),
    priority_class("high", 100),
    priority_class("polite", 1000, preemptionPolicy="Never"),
]


def test_preemption_end_to_end(rig):
    rig.add(*CLASSES, node("a", cpu=2), node("b", cpu=2), budget("guarded", allowed=0))
    rig.add(
        pod("guarded", on="a", cpu=2, priorityClassName="low", labels={"app": "guarded"}),
        pod("victim-1", on="b", cpu=1, priorityClassName="middle"),
        pod("victim-2", on="b", cpu=1, priorityClassName="middle"),
        pod("polite", cpu=3, priorityClassName="polite"),
    )
    rig.start()
    rig.pending("polite", "not eligible due to preemptionPolicy=Never")
    rig.add(pod("urgent", cpu=2, priorityClassName="high"))
    rig.until(lambda: rig.pod("urgent")["status"].get("nominatedNodeName") == "b", "the nomination")
    for victim in ("victim-1", "victim-2"):
        assert (
            rig.event(victim, "Preempted")["message"]
            == f"Preempted by pod {rig.pod('urgent')['metadata']['uid']} on node b"
        )
        condition = rig.condition(victim, "DisruptionTarget")
        assert (condition["status"], condition["reason"]) == ("True", "PreemptionByScheduler")
        assert condition["message"] == "trimtab: preempting to accommodate a higher priority pod"
        assert rig.pod(victim)["metadata"]["deletionTimestamp"]

    rig.api.delete("Pod", "default/victim-1")
    rig.pending("urgent", "not eligible due to a terminating pod on the nominated node")
    rig.add(pod("opportunist", cpu=1))
    rig.pending("opportunist", "2 Insufficient cpu")
    rig.api.delete("Pod", "default/victim-2")
    assert rig.bound("urgent") == "b"
    assert not rig.node_of("opportunist")
    assert "deletionTimestamp" not in rig.pod("guarded")["metadata"]
    assert rig.metric("scheduler_preemption_victims_count") == 1
    assert rig.metric("scheduler_preemption_victims_sum") == 2


def test_a_storm_evicts_no_more_than_it_needs_and_a_higher_pod_takes_over_a_nomination(rig):
    rig.add(*CLASSES, *(node(f"n{index}", cpu=4) for index in range(10)), node("own", cpu=1, labels={"own": "yes"}))
    rig.add(*(pod(f"low-{index}", on=f"n{index % 10}", cpu=1, priorityClassName="low") for index in range(40)))
    rig.add(pod("slow", on="own", cpu=1, priorityClassName="low"))
    rig.add(pod("first", cpu=1, priorityClassName="middle", nodeSelector={"own": "yes"}))
    rig.start()
    rig.until(lambda: rig.pod("first")["status"].get("nominatedNodeName"), "the nomination")
    rig.add(pod("second", cpu=1, priorityClassName="high", nodeSelector={"own": "yes"}))
    rig.until(lambda: not rig.pod("first")["status"].get("nominatedNodeName"), "the nomination to be cleared")
    rig.plane.start_kubelets(gone_after=0.2)
    assert rig.bound("second") == "own"

    rig.add(*(pod(f"high-{index}", cpu=2, priorityClassName="high") for index in range(15)))
    for index in range(15):
        rig.bound(f"high-{index}")
    survivors = [each for each in rig.api.list("Pod") if each["metadata"]["name"].startswith("low-")]
    assert len(survivors) == 10
    assert not any("deletionTimestamp" in each["metadata"] for each in survivors)
