"""A move is dropped once its cause has gone, also where there is no landing to check."""

import pytest

from tests.descheduling.cycle.world import refusals
from tests.descheduling.plans import ANTI_AFFINITY, TAINTS, moved, planned, pod_rule, requires, retiring
from trimtab.testing import cluster, node, pod, workload

AFFINITY = {"RemovePodsViolatingNodeAffinity": {"nodeAffinityType": ["requiredDuringSchedulingIgnoredDuringExecution"]}}
UNREADY = {"PodLifeTime": {"conditions": [{"type": "Ready", "status": "False"}]}}
CRASHING = {"RemovePodsHavingTooManyRestarts": {"podRestartThreshold": 3, "states": ["CrashLoopBackOff"]}}


def assert_dropped(configured, before, after):
    made, (command,) = planned(before, configured)
    assert moved(made) == ["web-0"]
    assert refusals([command], before) == []
    assert refusals([command], after) == ["NoGain"]


@pytest.mark.parametrize(
    ("configured", "affinity", "broken", "mended"),
    [
        (TAINTS, {}, retiring("a"), node("a")),
        (AFFINITY, requires("disk", "ssd"), node("a"), node("a", labels={"disk": "ssd"})),
        (
            ANTI_AFFINITY,
            pod_rule("podAntiAffinity", "db"),
            [node("a"), pod("db", on="a", labels={"app": "db"})],
            node("a"),
        ),
    ],
)
def test_a_pod_is_not_deleted_for_a_rule_that_it_no_longer_breaks(configured, affinity, broken, mended):
    rest = [node("b"), workload("web", ["a"], kind="DaemonSet", affinity=affinity)]
    configured = {"DefaultEvictor": {"evictDaemonSetPods": True}, **configured}
    assert_dropped(configured, cluster(broken, rest), cluster(mended, rest))


@pytest.mark.parametrize("configured", [UNREADY, CRASHING])
def test_a_pod_that_has_recovered_is_not_restarted(configured):
    sick, well = workload("web", ["a"]), workload("web", ["a"])
    sick[1]["status"]["conditions"] = [{"type": "Ready", "status": "False"}]
    sick[1]["status"]["containerStatuses"] = [{"restartCount": 5, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}]
    well[1]["status"]["containerStatuses"] = [{"restartCount": 6, "state": {"running": {}}}]
    assert_dropped(configured, cluster(node("a"), node("b"), sick), cluster(node("a"), node("b"), well))
