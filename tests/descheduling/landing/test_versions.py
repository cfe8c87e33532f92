"""Plans on 1.35 to 1.37: what is exact, and what stays because it cannot be vouched for."""

import pytest

from tests.descheduling.plans import TAINTS, moves, plan, retiring, skips
from trimtab.descheduling.plan import Code, Confidence
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.versions import Version
from trimtab.testing import cluster, node, pod, workload

GANG = {"schedulingGroup": {"podGroupName": "train"}}
COMPARING = {"tolerations": [{"key": "sla", "operator": "Gt", "value": "900"}]}
EVICT = {"descheduler.alpha.kubernetes.io/evict": "true"}


def on(minor, *objects, strategy=TAINTS, **options):
    return plan(cluster(*objects), strategy, engine=Engine(version=Version(minor)), **options)


def confidences(made):
    return [getattr(each, "move", each).confidence for each in made.moves]


@pytest.mark.parametrize(("minor", "confidence"), [(35, "exact"), (36, "exact"), (37, "estimated")])
def test_a_landing_is_exact_on_a_version_that_was_compared(minor, confidence):
    assert confidences(on(minor, retiring("a"), node("b"), workload("web", ["a"]))) == [confidence]


@pytest.mark.parametrize("fields", [GANG, {"workloadRef": {"name": "w"}}, {"evictionResponders": [{"name": "x.io/y"}]}])
def test_a_pod_with_a_field_that_is_not_modelled_stays_unless_allowed(fields):
    objects = retiring("a"), node("b"), workload("train", ["a"], **fields)
    assert skips(on(36, *objects)) == {"train-0": Code.UNVERIFIED}
    assert confidences(on(36, *objects, allow_unverified=True)) == [Confidence.UNVERIFIED]


def test_a_member_of_a_gang_is_not_deleted_either_until_it_has_finished():
    member = pod("member", on="a", annotations=EVICT, **GANG)
    objects = retiring("a"), node("b")
    assert skips(on(36, *objects, member)) == {"member": Code.UNVERIFIED}
    assert confidences(on(36, *objects, member, allow_unverified=True)) == [Confidence.UNVERIFIED]
    failed = member | {"status": {"phase": "Failed"}}
    assert moves(on(36, *objects, failed, strategy={"RemoveFailedPods": {}})) == [("member", None)]


def test_a_taint_that_fails_the_comparison_moves_the_pod():
    made = on(36, node("a", taints=["sla=850:NoSchedule"]), node("b"), workload("web", ["a"], **COMPARING))
    assert moves(made) == [("web-0", "b")]


def test_a_landing_that_rests_on_a_comparison_is_vouched_for_only_under_our_own_scheduler():
    nodes = retiring("a"), node("b", taints=["sla=950:NoSchedule"])
    assert skips(on(36, *nodes, workload("web", ["a"], **COMPARING))) == {"web-0": Code.UNVERIFIED}
    assert moves(on(36, *nodes, workload("web", ["a"], schedulerName="trimtab", **COMPARING))) == [("web-0", "b")]


def test_room_that_a_pod_level_resize_still_holds_is_not_counted_on():
    shrinking = pod("big", on="b", resources={"requests": {"cpu": "1"}})
    objects = retiring("a"), node("b"), workload("web", ["a"], cpu=2)
    assert moves(on(36, *objects, shrinking)) == [("web-0", "b")]
    shrinking["status"] |= {"resources": {"requests": {"cpu": "3"}}}
    assert skips(on(36, *objects, shrinking)) == {"web-0": Code.NO_FIT}
