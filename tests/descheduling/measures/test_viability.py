import pytest

from tests.descheduling.plans import RESTART, TAINTS, moves, plan, retiring, unready
from trimtab.descheduling.plan import Code
from trimtab.testing import cluster, node, pod, volume, workload

ARCH = "kubernetes.io/arch"


def refusal(state, configured=TAINTS, **options):
    made = plan(state, configured, **options)
    return next((skip.detail for skip in made.skipped if skip.code == Code.WOULD_NOT_RUN), None)


def mixed(*more, **fields):
    nodes = retiring("a", labels={ARCH: "amd64"}), node("b", labels={ARCH: "arm64"})
    return cluster(nodes, workload("web", ["a"], **fields), *more)


@pytest.mark.parametrize("options", [{}, {"steer": True}, {"allow_pending": True}], ids=str)
@pytest.mark.parametrize("strategy", [TAINTS, RESTART], ids=["move", "restart"])
def test_another_architecture_is_closed(strategy, options):
    assert not plan(mixed(), strategy, **options).moves
    assert "arm64" in refusal(mixed(), strategy)


def test_unless_the_pod_selects_it_or_its_images_run_there():
    both = {"matchExpressions": [{"key": ARCH, "operator": "In", "values": ["amd64", "arm64"]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [both]}}}
    assert moves(plan(mixed(affinity=affinity), TAINTS)) == [("web-0", "b")]
    assert moves(plan(mixed(pod("twin", on="b")), TAINTS)) == [("web-0", "b")]
    assert refusal(mixed(unready(pod("twin", on="b"))))
    assert "setup:1" in refusal(mixed(pod("twin", on="b"), initContainers=[{"name": "i", "image": "setup:1"}]))


def csi_node(name, *drivers):
    spec = {"drivers": [{"name": each, "nodeID": name} for each in drivers]}
    return {"apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {"name": name}, "spec": spec}


@pytest.mark.parametrize(
    "fields", [{"claims": ["db"]}, {"volumes": [{"name": "v", "csi": {"driver": "disk.example"}}]}]
)
def test_a_node_needs_the_volumes_driver(fields):
    common = retiring("a"), node("b"), volume("db"), workload("db", ["a"], **fields)
    assert "disk.example" in refusal(cluster(common, csi_node("a", "disk.example"), csi_node("b", "other")))
    for registered in ([csi_node("b", "disk.example")], [csi_node("a"), csi_node("b")], []):
        assert plan(cluster(common, registered), TAINTS).moves


def stuck(name, reason="ContainerCreating", since="2026-01-01T00:00:00Z", elsewhere=()):
    controller, first, *rest = workload(name, ["b", *elsewhere])
    waiting = [{"name": "main", "state": {"waiting": {"reason": reason}}}]
    first["status"] = {"phase": "Pending", "startTime": since, "containerStatuses": waiting}
    return [controller, first, *rest]


def running(since="2026-01-01T00:00:00Z"):
    manifest = pod("fine", on="b")
    manifest["status"]["startTime"] = since
    return manifest


@pytest.mark.parametrize(
    ("there", "closed"),
    [
        pytest.param([stuck("x")], True, id="nothing has started"),
        pytest.param([stuck("x", since="2026-01-01T23:59:00Z")], False, id="a pod is only starting"),
        pytest.param([stuck("x"), running()], False, id="one workload's trouble"),
        pytest.param([stuck("x"), stuck("y"), running()], True, id="two workloads' trouble"),
        pytest.param([stuck("x"), stuck("y"), running("2026-01-01T12:00:00Z")], False, id="a pod has started since"),
        pytest.param([stuck("x", "ImagePullBackOff")], False, id="an image that nobody can pull"),
        pytest.param([stuck("x", "ImagePullBackOff", elsewhere="c")], True, id="an image that others can pull"),
    ],
)
def test_a_node_on_which_pods_fail_to_start(there, closed):
    state = cluster(retiring("a"), node("b"), node("c", unschedulable=True), workload("web", ["a"]), there)
    assert moves(plan(state, TAINTS)) == ([] if closed else [("web-0", "b")])


def test_a_node_that_does_not_start_a_sibling():
    assert "x-0: ContainerCreating" in refusal(cluster(retiring("a"), node("b"), stuck("x", elsewhere="a"), running()))


def test_a_stuck_pod_may_restart_where_it_is():
    assert moves(plan(cluster(retiring("a"), node("b"), stuck("x")), RESTART)) == [("x-0", "b")]


def test_a_node_that_was_closed_by_name_gives_its_reason():
    state = cluster(retiring("a"), node("b"), workload("web", ["a"]))
    assert refusal(state, suspect_nodes={"b": "a move failed there"}).endswith("but a move failed there")
