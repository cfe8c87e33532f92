import pytest

from tests.descheduling.plans import DUPLICATES, RESTART, TAINTS, moves, plan, retiring, skips
from trimtab.testing import cluster, node, pod, volume, workload

SHARING = [node("a"), node("b"), workload("web", ["a", "a"], cpu=1, claims=["data"])]


@pytest.mark.parametrize("policy", [DUPLICATES, RESTART])
def test_pods_that_share_a_read_write_once_claim_stay_together(policy):
    made = plan(cluster(SHARING, volume("data")), policy)
    assert (moves(made), skips(made)) == ([], {"web-0": "SharedVolume", "web-1": "SharedVolume"})


@pytest.mark.parametrize("modes", [["ReadWriteMany"], ["ReadWriteOnce", "ReadOnlyMany"]])
def test_a_volume_for_many_nodes_holds_nobody(modes):
    assert moves(plan(cluster(SHARING, volume("data", accessModes=modes)), DUPLICATES)) == [("web-0", "b")]


def test_a_shared_local_volume_allows_a_restart_on_its_node():
    apps = workload("web", ["a", "a"], claims=["data"])
    state = cluster(node("a", zone="1"), node("b", zone="2"), apps, volume("data", zone="1"))
    assert moves(plan(state, RESTART)) == [("web-0", "a"), ("web-1", "a")]


def test_a_claim_of_the_same_name_in_another_namespace_is_not_shared():
    other = pod("other", on="a", namespace="shop", claims=["data"]), volume("data", namespace="shop")
    state = cluster(retiring("a"), node("b"), workload("web", ["a"], claims=["data"]), other, volume("data"))
    assert moves(plan(state, TAINTS)) == [("web-0", "b")]


@pytest.mark.parametrize(
    ("mode", "zone", "moving"),
    [("Immediate", "1", False), ("Immediate", None, True), ("WaitForFirstConsumer", "1", True)],
)
def test_an_ephemeral_volume_that_is_placed_before_its_pod_cannot_be_predicted(mode, zone, moving):
    header = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "disks"}}
    apps = workload("web", ["a"], volumes=[{"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": {}}}}])
    disk, claim = volume("web-0-tmp", zone=zone, storageClassName="disks")
    claim["spec"]["storageClassName"] = "disks"
    owner = {"apiVersion": "v1", "kind": "Pod", "name": "web-0", "uid": apps[1]["metadata"]["uid"], "controller": True}
    claim["metadata"]["ownerReferences"] = [owner]
    storage = header | {"provisioner": "disk.example", "volumeBindingMode": mode}, disk, claim
    made = plan(cluster(retiring("a", zone="1"), node("b", zone="1"), apps, storage), TAINTS)
    assert (moves(made), skips(made)) == (([("web-0", "b")], {}) if moving else ([], {"web-0": "Unverified"}))
