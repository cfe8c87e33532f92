"""PodLifeTime, too many restarts, and failed pods."""

import pytest

from tests.descheduling.plans import moved, plan
from trimtab.testing import cluster, node, workload

LIFETIME, RESTARTS, FAILED = "PodLifeTime", "RemovePodsHavingTooManyRestarts", "RemoveFailedPods"
LOOPING = [{"name": "main", "restartCount": 3, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}]
KILLED = [{"name": "main", "state": {"terminated": {"reason": "OOMKilled", "exitCode": 137}}}]
UNREADY = {"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": "2026-01-01T23:00:00Z"}]}
WITH_INIT = {"includingInitContainers": True}


@pytest.mark.parametrize(
    ("strategy", "args", "status", "evicted"),
    [
        (LIFETIME, {"maxPodLifeTimeSeconds": 86399}, {}, True),
        (LIFETIME, {"maxPodLifeTimeSeconds": 86400}, {}, False),
        (LIFETIME, {"states": ["Pending"]}, {}, False),
        (LIFETIME, {"states": ["Pending"]}, {"phase": "Pending"}, True),
        (LIFETIME, {"states": ["Evicted"]}, {"phase": "Failed", "reason": "Evicted"}, True),
        (LIFETIME, {"states": ["CrashLoopBackOff"]}, {"initContainerStatuses": LOOPING}, False),
        (LIFETIME, {"states": ["CrashLoopBackOff"]} | WITH_INIT, {"initContainerStatuses": LOOPING}, True),
        (
            LIFETIME,
            {"states": ["OOMKilled"], "includingEphemeralContainers": True},
            {"ephemeralContainerStatuses": KILLED},
            True,
        ),
        (LIFETIME, {"exitCodes": [137]}, {"containerStatuses": KILLED}, True),
        (LIFETIME, {"exitCodes": [1]}, {"containerStatuses": KILLED}, False),
        (LIFETIME, {"conditions": [{"type": "Ready", "status": "True"}]}, UNREADY, False),
        (LIFETIME, {"conditions": [{"status": "False", "minTimeSinceLastTransitionSeconds": 3600}]}, UNREADY, True),
        (LIFETIME, {"conditions": [{"minTimeSinceLastTransitionSeconds": 3601}]}, UNREADY, False),
        (LIFETIME, {"states": ["Running"], "ownerKinds": {"include": ["Job"]}}, {}, False),
        (LIFETIME, {"states": ["Running"], "ownerKinds": {"exclude": ["Job"]}}, {}, True),
        (RESTARTS, {"podRestartThreshold": 3}, {"containerStatuses": LOOPING}, True),
        (RESTARTS, {"podRestartThreshold": 4}, {"containerStatuses": LOOPING, "initContainerStatuses": LOOPING}, False),
        (
            RESTARTS,
            {"podRestartThreshold": 6} | WITH_INIT,
            {"containerStatuses": LOOPING, "initContainerStatuses": LOOPING},
            True,
        ),
        (RESTARTS, {"podRestartThreshold": 1, "states": ["CrashLoopBackOff"]}, {"containerStatuses": LOOPING}, True),
        (
            RESTARTS,
            {"podRestartThreshold": 1, "states": ["Running"]},
            {"phase": "Pending", "containerStatuses": LOOPING},
            False,
        ),
        (FAILED, {}, {}, False),
        (FAILED, {}, {"phase": "Failed"}, True),
        (FAILED, {"minPodLifetimeSeconds": 86401}, {"phase": "Failed"}, False),
        (FAILED, {"excludeOwnerKinds": ["ReplicaSet"]}, {"phase": "Failed"}, False),
        (FAILED, {"reasons": ["Evicted"]}, {"phase": "Failed", "reason": "Evicted"}, True),
        (FAILED, {"reasons": ["OOMKilled"]}, {"phase": "Failed", "initContainerStatuses": KILLED}, False),
        (FAILED, {"exitCodes": [137]} | WITH_INIT, {"phase": "Failed", "initContainerStatuses": KILLED}, True),
    ],
)
def test_which_pods_match(strategy, args, status, evicted):
    web = workload("web", ["a"])
    web[1]["status"] |= status
    made = plan(cluster(node("a"), node("b"), web), {strategy: args})
    assert moved(made) == ["web-0"] * evicted
    assert all(move.replaced == (status.get("phase") != "Failed") for move in made.moves)


def test_the_oldest_pod_goes_first_and_a_note_gives_its_age():
    web = workload("web", ["a", "b"])
    web[2]["metadata"]["creationTimestamp"] = "2025-12-30T20:00:00Z"
    state = cluster(node("a"), node("b"), web)
    assert moved(plan(state, {LIFETIME: {"maxPodLifeTimeSeconds": 1}}, top={"maxNoOfPodsToEvictTotal": 1})) == ["web-1"]
    assert (
        "oldest of 2 pods is 2d4h old, against 7d"
        in plan(state, {LIFETIME: {"maxPodLifeTimeSeconds": 604800}}).notes[0]
    )
