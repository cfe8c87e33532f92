"""Each answer that the real Eviction API gives."""

import pytest

from trimtab.descheduling.plan import Confidence, Move
from trimtab.kube.errors import ApiError
from trimtab.live.moves.evictions import Cause, _cause, evict
from trimtab.testing import budget, node, workload


def with_status(allowed, observed=1, name=None):
    status = {"disruptionsAllowed": allowed, "observedGeneration": observed, "currentHealthy": 1, "desiredHealthy": 1}
    return budget("web", allowed=allowed, name=name) | {"status": status}


@pytest.fixture
def move(plane):
    plane.load([node("a"), *workload("web", ["a"])])
    uid = plane.api.get("Pod", "default/web-0")["metadata"]["uid"]
    return Move(
        "default/web-0",
        uid,
        "S",
        "p",
        "a",
        "b",
        Confidence.EXACT,
        "why",
        "default/ReplicaSet/web",
        "",
        True,
        None,
    )


def terminating(plane):
    return "deletionTimestamp" in plane.api.get("Pod", "default/web-0")["metadata"]


async def test_accepted_with_the_policys_grace_period(plane, client, move):
    assert await evict(client, move, 7) is None
    assert plane.api.get("Pod", move.pod)["metadata"]["deletionGracePeriodSeconds"] == 7


@pytest.mark.parametrize(
    ("budgets", "cause"),
    [
        ([with_status(0)], Cause.BUDGET),
        ([budget("web", allowed=1) | {"status": None}], Cause.STALE_BUDGET),
        ([with_status(1), with_status(1, name="second")], Cause.SEVERAL_BUDGETS),
    ],
)
async def test_refused_by_budgets_and_never_tried_again(plane, relay, client, move, budgets, cause):
    plane.load(budgets)
    assert (await evict(client, move, None)).cause == cause
    assert len(relay.requests) == 1
    assert not terminating(plane)


async def test_a_namesake_is_not_evicted(plane, client, move):
    plane.api.delete("Pod", move.pod)
    assert (await evict(client, move, None)).cause == Cause.GONE
    plane.load(workload("web", ["a"])[1:])
    assert (await evict(client, move, None)).cause == Cause.REPLACED
    assert not terminating(plane)


async def test_a_lost_answer_is_not_taken_for_a_refusal(plane, relay, client, move):
    relay.loses_answer = lambda request: True
    assert (await evict(client, move, None)).cause == Cause.NO_ANSWER
    assert len(relay.requests) == 1


@pytest.mark.parametrize(
    ("status", "message", "cause"),
    [
        (429, "Too many requests, please try again later.", Cause.THROTTLED),
        (400, 'admission webhook "guard" denied the request', Cause.DENIED),
        (500, 'Internal error occurred: failed calling webhook "guard"', Cause.DENIED),
        (500, "etcdserver: request timed out", Cause.NO_ANSWER),
    ],
)
def test_other_answers(status, message, cause):
    assert _cause(ApiError(status, message)) == cause
