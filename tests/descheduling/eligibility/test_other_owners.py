import pytest

from tests.descheduling.plans import DUPLICATES, TAINTS, moved, plan, retiring, skips
from trimtab.descheduling.plan import Code, Confidence
from trimtab.descheduling.workloads import migrates
from trimtab.testing import budget, cluster, node, workload

EVICT = {"descheduler.alpha.kubernetes.io/evict": "true"}
MIGRATES = {"descheduler.alpha.kubernetes.io/request-evict-only": ""}


def operated(on, kind="Workflow", **fields):
    pods = workload("app", on, **fields)[1:]
    pods[0]["metadata"]["ownerReferences"][0].update(apiVersion="example.com/v1", kind=kind)  # they share it
    return pods


@pytest.mark.parametrize("kind", ["Cluster", "StatefulSet"])
def test_an_unknown_controllers_landing_is_estimated(kind):
    (move,) = plan(cluster(node("a"), node("b"), operated("aa", kind)), DUPLICATES).moves
    assert (move.to, move.confidence) == ("b", Confidence.ESTIMATED)


@pytest.mark.parametrize("restart", ["Never", "OnFailure"])
def test_its_pods_that_run_once_are_like_a_jobs(restart):
    state = cluster(node("a"), node("b"), operated("aa", restartPolicy=restart))
    assert set(skips(plan(state, DUPLICATES)).values()) == {Code.JOB}
    assert plan(state, DUPLICATES, move_jobs=True).moves
    assert plan(
        cluster(node("a"), node("b"), operated("aa", restartPolicy=restart, annotations=EVICT)), DUPLICATES
    ).moves


@pytest.mark.parametrize(
    ("on", "annotations", "goes"), [("a", MIGRATES, True), ("a", {}, False), ("ab", MIGRATES, False)]
)
def test_only_its_own_budget_does_not_hold_a_pod_that_migrates(on, annotations, goes):
    state = cluster(retiring("a"), node("b"), operated(on, annotations=annotations), budget("app", allowed=0))
    made = plan(state, TAINTS, allow_outage=None)
    assert (moved(made), skips(made)) == ((["app-0"], {}) if goes else ([], {"app-0": Code.BUDGET}))


@pytest.mark.parametrize(
    ("annotations", "budgets", "goes"),
    [
        ({}, [], False),
        ({}, [budget("app", allowed=1)], False),
        ({}, [budget("app", allowed=0) | {"status": {}}], False),
        ({}, [budget("app", allowed=0)], True),
        ({"descheduler.alpha.kubernetes.io/eviction-in-progress": ""}, [], True),
    ],
)
@pytest.mark.parametrize(
    "machine", [{"kind": "VirtualMachineInstance"}, {"labels": {"kubevirt.io": "virt-launcher"}}], ids=str
)
def test_a_virtual_machine_migrates_only_on_evidence(machine, annotations, budgets, goes):
    pods = operated("a", annotations=MIGRATES | annotations, **machine)
    state = cluster(retiring("a"), node("b"), pods, budgets)
    assert migrates(state.pods["default/app-0"], state) is goes
    assert moved(plan(state, TAINTS, allow_outage=None)) == (["app-0"] if goes else [])
