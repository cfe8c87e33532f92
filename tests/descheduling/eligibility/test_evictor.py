import pytest

from tests.descheduling.plans import RESTART, TAINTS, moved, plan, retiring
from trimtab.errors import InputError
from trimtab.testing import budget, cluster, node, pod, volume, workload

EVICT = "descheduler.alpha.kubernetes.io/evict"
NAME_LABEL = "kubernetes.io/metadata.name"
SCRATCH = {"volumes": [{"name": "scratch", "emptyDir": {}}]}
RELUCTANT = {"annotations": {"descheduler.alpha.kubernetes.io/prefer-no-eviction": ""}}
CRITICAL = {"priority": 2_000_000_000}


def extra(*names, **more):
    return {"podProtections": {"extraEnabled": list(names), **more}}


def only_class(name):
    return extra("PodsWithPVC", config={"PodsWithPVC": {"protectedStorageClasses": [{"name": name}]}})


@pytest.mark.parametrize(
    ("fields", "args", "evicted"),
    [
        ({}, {}, True),
        (SCRATCH, {}, False),
        (SCRATCH, {"evictLocalStoragePods": True}, True),
        (SCRATCH, {"podProtections": {"defaultDisabled": ["PodsWithLocalStorage"]}}, True),
        (SCRATCH | {"annotations": {EVICT: ""}}, {}, True),
        (SCRATCH | {"annotations": {EVICT: "False"}}, {}, False),
        ({"annotations": {"kubernetes.io/config.mirror": "x", EVICT: "true"}}, {}, False),
        ({"kind": "DaemonSet"}, {}, False),
        (CRITICAL, {}, False),
        (CRITICAL, {"evictSystemCriticalPods": True}, True),
        ({"priority": 10}, {"priorityThreshold": {"value": 10}}, False),
        ({"priority": 9}, {"priorityThreshold": {"name": "high"}}, True),
        ({"priority": 10}, {"priorityThreshold": {"name": "high"}}, False),
        ({"claims": ["data"]}, {}, True),
        ({"claims": ["data"]}, {"ignorePvcPods": True}, False),
        ({"claims": ["data"]}, only_class("fast"), False),
        ({"claims": ["data"]}, only_class("slow"), True),
        ({}, extra("PodsWithoutPDB"), False),
        ({"labels": {"app": "covered"}}, {"ignorePodsWithoutPDB": True}, True),
        ({"resourceClaims": [{"name": "gpu"}]}, extra("PodsWithResourceClaims"), False),
        (RELUCTANT, {}, True),
        (RELUCTANT, {"noEvictionPolicy": "Mandatory"}, False),
        ({}, {"labelSelector": {"matchLabels": {"app": "api"}}}, False),
        ({}, {"namespaceLabelSelector": {"matchLabels": {"team": "x"}}}, False),
        ({}, {"namespaceLabelSelector": {"matchLabels": {"kubernetes.io/metadata.name": "default"}}}, True),
        ({}, {"minReplicas": 2}, False),
        ({}, {"minPodAge": "25h"}, False),
        ({}, {"minPodAge": "23h"}, True),
        ({}, {"nodeFit": True}, True),
        ({"cpu": 2}, {"nodeFit": True}, False),
        ({}, {"nodeFit": True, "nodeSelector": "kubernetes.io/hostname=a"}, False),
    ],
)
def test_protections(fields, args, evicted):
    data = volume("data")
    data[1]["spec"]["storageClassName"] = "fast"
    high = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 10}
    web = workload("web", ["a"], **fields)[1:]
    state = cluster(node("a"), node("b", cpu=1), web, data, high, budget("covered", allowed=1))
    made = plan(state, {"DefaultEvictor": args} | RESTART, allow_unverified=True)
    assert moved(made) == ["web-0"] * evicted
    assert [skip.code in ("Protected", "NodeFit") for skip in made.skipped] == [True] * (not evicted)


def test_no_verify_lifts_protections_for_any_value_of_the_annotation():
    state = cluster(node("a"), node("b"), workload("web", ["a"], annotations={EVICT: "false"}, **SCRATCH))
    assert moved(plan(state, RESTART, verify=False)) == ["web-0"]


def test_a_bare_pod_goes_only_once_it_has_failed_and_that_is_allowed():
    failed = pod("failed", on="a") | {"status": {"phase": "Failed"}}
    state = cluster(node("a"), node("b"), failed, pod("running", on="a"))
    assert moved(plan(state, RESTART)) == []
    assert moved(plan(state, {"DefaultEvictor": {"evictFailedBarePods": True}} | RESTART)) == ["failed"]


def test_an_unknown_priority_class_is_an_error():
    state = cluster(node("a"), node("b"), workload("web", ["a"]))
    with pytest.raises(InputError, match="no PriorityClass 'high'"):
        plan(state, {"DefaultEvictor": {"priorityThreshold": {"name": "high"}}} | RESTART)


@pytest.mark.parametrize(
    ("key", "known", "evicted"), [("frozen", False, False), ("frozen", True, True), (NAME_LABEL, False, True)]
)
def test_a_namespace_whose_labels_are_unknown_is_left_alone(key, known, evicted):
    selector = {"matchExpressions": [{"key": key, "operator": "NotIn", "values": ["yes"]}]}
    namespaces = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}}] * known
    state = cluster(node("a"), node("b"), namespaces, workload("web", ["a"]))
    assert bool(moved(plan(state, {"DefaultEvictor": {"namespaceLabelSelector": selector}, **RESTART}))) == evicted


@pytest.mark.parametrize(
    ("name", "args", "evicted"),
    [("system-node-critical", {}, False), ("gold", {"priorityThreshold": {"value": 5}}, False), ("gold", {}, True)],
)
def test_an_unknown_priority_is_not_taken_for_a_low_one(name, args, evicted):
    state = cluster(node("a"), node("b"), workload("web", ["a"], priorityClassName=name))
    assert bool(moved(plan(state, {"DefaultEvictor": args, **RESTART}))) == evicted


@pytest.mark.parametrize(("value", "lifts"), [("", True), (" True", True), ("keep", False), ("fasle", False)])
def test_only_a_plain_yes_lifts_the_protections(value, lifts):
    bare = pod("bare", on="a", annotations={"descheduler.alpha.kubernetes.io/evict": value})
    assert bool(plan(cluster(retiring("a"), node("b"), bare), TAINTS).moves) == lifts
