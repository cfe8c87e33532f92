"""`trimtab scheduler` with slices that the test publishes, and the real claim controller."""

from tests.live.scheduler.rig import Rig, pod
from tests.scheduling.devices.manifests import (
    DRIVER,
    FROM_TEMPLATE,
    OWN,
    allocated,
    ask,
    claim,
    device_class,
    gpus,
    template,
    using,
)
from trimtab.testing import node

SHORT_LEASE = [
    "--leader-elect-lease-duration=4s",
    "--leader-elect-renew-deadline=3s",
    "--leader-elect-retry-period=500ms",
]


def bound_pods(rig):
    return [each for each in rig.api.list("Pod") if each["spec"].get("nodeName")]


def allocations(rig):
    """The devices of each allocated claim, by the name of the pod that it is reserved for."""
    statuses = (each["status"] for each in rig.api.list("ResourceClaim") if each["status"].get("allocation"))
    return {
        each["reservedFor"][0]["name"]: [(r["pool"], r["device"]) for r in each["allocation"]["devices"]["results"]]
        for each in statuses
    }


def test_100_pods_compete_for_64_devices_through_a_failover(rig):
    names = [f"n{number}" for number in range(8)]
    rig.add(device_class(), template(), *map(node, names), *(gpus(name, 8) for name in names))
    rig.plane.start_controllers(["resource-claim-controller"])
    rig.add(*(pod(f"p{number}", resourceClaims=FROM_TEMPLATE) for number in range(100)))
    first = rig.start(*SHORT_LEASE, "--kube-api-qps=40", "--kube-api-burst=20", elect=True)
    rig.until(lambda: len(allocations(rig)) >= 5, "the first allocations")
    first.kill()
    assert len(bound_pods(rig)) < 64
    rig.start(*SHORT_LEASE, elect=True)
    rig.until(lambda: len(bound_pods(rig)) >= 64, "64 pods to be bound")
    rig.until(lambda: rig.metric("scheduler_pending_pods", queue="unschedulable") == 36, "the others to be parked")

    held = allocations(rig)
    assert len({device for devices in held.values() for device in devices}) == len(held) == 64
    assert {each["metadata"]["name"]: each["spec"]["nodeName"] for each in bound_pods(rig)} == {
        name: devices[0][0] for name, devices in held.items()
    }

    rig.api.delete("Pod", f"default/{(gone := min(held))}")
    rig.until(lambda: len(bound_pods(rig)) == 64, "a waiting pod to get the freed device")
    assert [devices for name, devices in allocations(rig).items() if name not in held] == [held[gone]]


def test_shared_pinned_configured_and_broken_claims(rig):
    def opaque(level, **fields):
        return {"opaque": {"driver": DRIVER, "parameters": {"level": level}}, **fields}

    options = [ask(f'{OWN}.model == "none"'), ask(f'{OWN}.model == "y"')]
    rig.add(
        *(node("a"), node("b"), gpus("a", 2, model="x"), gpus("b", 2, model="y"), device_class(config=[opaque(1)])),
        claim("shared", options, config=[opaque(2, requests=["r0/o1"]), opaque(3, requests=["r0/o0"])]),
        allocated(claim("pinned"), "b", 1),
        claim("broken", ask(f'{OWN}.colour == "red"')),
        *(pod(f"sharer-{number}", **using("shared")) for number in range(6)),
        pod("pinned", nodeSelector={"kubernetes.io/hostname": "a"}, **using("pinned")),
        pod("broken", **using("broken")),
    )
    rig.start()
    assert {rig.bound(f"sharer-{number}") for number in range(6)} == {"b"}
    shared = rig.api.get("ResourceClaim", "default/shared")
    assert len(shared["status"]["reservedFor"]) == 6
    assert shared["metadata"]["finalizers"] == ["resource.kubernetes.io/delete-protection"]
    assert shared["status"]["allocation"]["devices"] == {
        "results": [{"request": "r0/o1", "driver": DRIVER, "pool": "b", "device": "gpu-0"}],
        "config": [
            opaque(1, source="FromClass", requests=["r0/o1"]),
            opaque(2, source="FromClaim", requests=["r0/o1"]),
        ],
    }
    assert rig.bound("pinned") == "a"
    assert allocations(rig)["pinned"] == [("a", "gpu-0")]
    rig.pending("broken", "claim default/broken: selector #0: CEL runtime error: no such key: colour")


def test_without_the_right_to_read_claims_other_pods_are_bound_as_ever(rig):
    role = rig.api.get("ClusterRole", "system:kube-scheduler")
    rules = [each for each in role["rules"] if "resourceclaims" not in each["resources"]]
    metadata = {"name": "older"}
    subjects = [{"kind": "ServiceAccount", "namespace": "default", "name": "older"}]
    binding = {"kind": "ClusterRoleBinding", "roleRef": {"kind": "ClusterRole", "name": "older"}, "subjects": subjects}
    volumes = binding | {
        "metadata": {"name": "older-volumes"},
        "roleRef": {"kind": "ClusterRole", "name": "system:volume-scheduler"},
    }
    rig.add(
        role | {"metadata": metadata, "rules": rules},
        *({"apiVersion": role["apiVersion"], "metadata": metadata} | each for each in (binding, volumes)),
    )
    rig.add(node("a"), device_class(), gpus("a", 1), claim("c"), pod("devices", **using("c")), pod("plain"))
    rig.start(kubeconfig=rig.plane.kubeconfig_for("default/older"))
    assert rig.bound("plain") == "a"
    rig.pending("devices", "not supported by trimtab without the right to list resourceclaims.resource.k8s.io")


def test_devices_serve_an_extended_resource_also_after_an_attempt_that_died(own_plane):
    """1.34 has the feature behind a gate, and 1.36 by default."""
    with own_plane("--feature-gates=DRAExtendedResource=true") as plane:
        rig = Rig(plane)
        served = device_class(extendedResourceName="example.com/gpu")
        rig.add(node("a"), gpus("a", 2), served, pod("x", requests={"example.com/gpu": 2}))
        owner = {"apiVersion": "v1", "kind": "Pod", "name": "x", "uid": rig.pod("x")["metadata"]["uid"]}
        leftover = allocated(claim("leftover"), "a", 0)
        leftover["metadata"] |= {
            "finalizers": ["resource.kubernetes.io/delete-protection"],
            "annotations": {"resource.kubernetes.io/extended-resource-claim": "true"},
            "ownerReferences": [owner | {"controller": True}],
        }
        rig.add(leftover)
        rig.start("--kubernetes-version=1.36")
        assert rig.bound("x") == "a"
        (made,) = rig.api.list("ResourceClaim")
        assert allocations(rig) == {"x": [("a", "gpu-0"), ("a", "gpu-1")]}
        assert rig.pod("x")["status"]["extendedResourceClaimStatus"] == {
            "resourceClaimName": made["metadata"]["name"],
            "requestMappings": [
                {"containerName": "main", "resourceName": "example.com/gpu", "requestName": "container-0-request-0"}
            ],
        }
