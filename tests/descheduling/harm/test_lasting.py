"""A plan keeps the pods that would not be replaced."""

import pytest

from tests.descheduling.harm.test_no_replacement import guard, job, quota
from tests.descheduling.plans import TAINTS, deployment, plan, retiring, skips
from trimtab.descheduling.eligibility.order import EVICT
from trimtab.descheduling.plan import Method
from trimtab.testing import cluster, node

NODES = retiring("a"), node("b")


@pytest.mark.parametrize("options", [{}, {"allow_outage": True}, {"surge": True}])
def test_an_overdrawn_quota_keeps_the_pod_unless_it_is_annotated(options):
    def planned(**fields):
        return plan(cluster(NODES, deployment("web", ["a", "b"], **fields), quota({"pods": 1})), TAINTS, **options)

    assert skips(planned()) == {"web-0": "NoReplacement"}
    assert len(planned(annotations={EVICT: "true"}).moves) == 1


def test_a_full_quota_allows_an_eviction_and_no_surge():
    lone = plan(cluster(NODES, deployment("web", ["a"]), quota({"pods": 1})), TAINTS, allow_outage=None)
    assert skips(lone) == {"web-0": "WouldCauseOutage"}
    (move,) = plan(cluster(NODES, deployment("web", ["a", "b"]), quota({"pods": 2})), TAINTS, surge=True).moves
    assert move.method is not Method.SURGE and "quota default/team" in move.no_surge


def test_the_last_pod_of_its_own_webhook_moves_only_by_a_surge():
    state = cluster(NODES, deployment("web", ["a"]), guard())
    assert [move.method for move in plan(state, TAINTS, allow_outage=True).moves] == [Method.SURGE]
    assert skips(plan(state, TAINTS, allow_outage=True, surge=False)) == {"web-0": "NoReplacement"}


def test_a_plan_spends_no_more_retries_than_a_job_has():
    manifests = job(on=["a"] * 3, backoffLimit=2)
    for each in manifests[1:]:
        each["spec"]["containers"] = manifests[0]["spec"]["template"]["spec"]["containers"] = [{"name": "main"}]
    planned = plan(cluster(NODES, manifests), TAINTS)
    assert len(planned.moves) == 2 and list(skips(planned).values()) == ["NoReplacement"]
