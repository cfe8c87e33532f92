"""What the report foretells, against the real controllers and kube-scheduler."""

import json
import shlex
import subprocess
import sys
from collections import Counter

import pytest
import yaml

from lab.controlplane import is_ready, key_of, wait_for
from lab.controlplane.webhook import register_steering
from lab.generate import generate
from tests.live.descheduler.scene import Scene
from trimtab.objects.node import ZONE
from trimtab.testing import node, pod

CONTROLLERS = ["deployment", "replicaset", "statefulset", "disruption", "resourcequota", "garbagecollector"]
UNREACHABLE = [{"key": "node.kubernetes.io/unreachable", "effect": each} for each in ("NoSchedule", "NoExecute")]


def trimtab(*arguments):
    done = subprocess.run([sys.executable, "-m", "trimtab", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def report(plane, *flags):
    return json.loads(trimtab("report", f"--kubeconfig={plane.kubeconfig}", "-o", "json", *flags))


def controllers(plane):
    kinds = ("Deployment", "StatefulSet")
    return {key_of(each).replace("/", f"/{kind}/"): each for kind in kinds for each in plane.api.list(kind)}


def is_unschedulable(each):
    return any(c.get("reason") == "Unschedulable" for c in each["status"].get("conditions", ()))


def come_to_rest(plane, settled=is_ready):
    """Until every controller has made its pods and counted them, and each pod is `settled` or fits nowhere."""

    def rests():
        pods = [each for each in plane.api.list("Pod") if kind_of(each) in ("ReplicaSet", "StatefulSet")]
        owners = controllers(plane).values()
        return (
            all(settled(each) or is_unschedulable(each) for each in pods)
            and all(each["status"].get("observedGeneration") == each["metadata"]["generation"] for each in owners)
            and len(pods) == sum(each["spec"]["replicas"] for each in owners)
            and sum(map(is_ready, pods)) == sum(each["status"].get("readyReplicas", 0) for each in owners)
        )

    wait_for(rests, "the cluster to come to rest")


def kind_of(each):
    return next((owner["kind"] for owner in each["metadata"].get("ownerReferences", ())), None)


def alive(plane, objects):
    plane.load(objects)
    plane.start_controllers(CONTROLLERS)
    plane.start_scheduler()
    plane.start_kubelets()
    come_to_rest(plane)


@pytest.mark.long
@pytest.mark.parametrize(("seed", "scope"), [(1, "node"), (2, "zone"), (3, "zone")])
def test_a_loss_darkens_exactly_the_workloads_that_were_named(plane, seed, scope):
    alive(plane, generate(12, 10, seed, deployments=True).objects())
    losses = (each for each in report(plane)["losses"] if each["scope"] == scope)
    loss = max(losses, key=lambda each: len(each["dark"]) + len(each["majority"]))
    names = {key_of(n): n["metadata"]["labels"][ZONE] for n in plane.api.list("Node")}
    lost = [name for name, zone in names.items() if loss["name"] in (name, zone)]

    plane.start_kubelets(starts=lambda _: False)  # the moment before any replacement is Ready
    for name in lost:
        plane.api.patch("Node", name, {"spec": {"taints": UNREACHABLE}})
    gone = [e for e in plane.api.list("Pod") if e["spec"].get("nodeName") in lost and kind_of(e) != "DaemonSet"]
    for each in gone:
        plane.api.delete("Pod", key_of(each))
    come_to_rest(plane, lambda each: each["spec"].get("nodeName"))

    owners = controllers(plane)
    ready = {name: each["status"].get("readyReplicas", 0) for name, each in owners.items()}
    bare = {key_of(each).replace("/", "/Pod/") for each in gone if kind_of(each) is None}
    assert {name for name in ready if not ready[name]} | bare == set(loss["dark"]) != set()
    sets = {name: each["spec"]["replicas"] for name, each in owners.items() if "/StatefulSet/" in name}
    assert {n for n, size in sets.items() if size >= 3 and 0 < 2 * ready[n] <= size} == set(loss["majority"])
    stranded = {each["metadata"]["labels"]["app"] for each in plane.api.list("Pod") if is_unschedulable(each)}
    assert {each["workload"].rpartition("/")[2] for each in loss["pending"] if each["cause"] != "capacity"} <= stranded


def deployment(name, replicas, **fields):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod(name, **fields)["spec"]}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": "default"},
        "spec": spec,
    }


def named(kind, api_version, name, spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "default"}, "spec": spec}


@pytest.mark.long
def test_each_fix_removes_its_finding(plane):
    api, scene = plane.api, Scene(plane)
    even = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
    even["labelSelector"] = {"matchLabels": {"app": "even"}}
    near = {"weight": 1, "preference": {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["a"]}]}}
    homely = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [near]}}
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "scaled"}
    alive(plane, [node("a1", zone="a"), deployment("piled", 2), deployment("homely", 3, affinity=homely)])
    plane.load([node(name, zone=name[0]) for name in ("a2", "b1", "b2", "c1", "c2")])
    plane.load(
        [
            deployment("lone", 1),
            deployment("large", 2, cpu=5),
            deployment("even", 6, topologySpreadConstraints=[even]),
            deployment("scaled", 3, memory="4Gi"),
            named("PodDisruptionBudget", "policy/v1", "even", {"maxUnavailable": 0, "selector": even["labelSelector"]}),
            named("HorizontalPodAutoscaler", "autoscaling/v2", "scaled", {"scaleTargetRef": target, "maxReplicas": 99}),
            pod("bare", on="c1"),
        ]
    )

    def findings():
        come_to_rest(plane)
        return {(each["kind"], each["subject"].rpartition("/")[2]): each for each in report(plane)["findings"]}

    def lines(finding):
        return yaml.safe_load(finding["fix"].partition("\n")[2])

    def patch_pods(name, spec):
        api.patch("Deployment", name, {"spec": {"template": {"spec": spec}}}, strategic=True)

    found = findings()
    assert "cpu request from 5 to 4" in found["pending", "large"]["fix"]
    printing = shlex.split(found["one-node", "piled"]["fix"].splitlines()[1].partition(">")[0])
    scene.policy_file, scene.flags = plane.write("spread", yaml.safe_load(trimtab(*printing[1:]))), []
    scene.run_once(*register_steering(plane, scene.port), port=scene.port)
    api.patch("Deployment", "lone", {"spec": lines(found["lone-replica", "1 workload"])})
    api.patch("PodDisruptionBudget", "even", {"spec": lines(found["drain-budget", "even"])})
    api.patch("HorizontalPodAutoscaler", "scaled", {"spec": lines(found["autoscaler", "scaled"])})
    api.delete("Pod", key_of({"metadata": {"namespace": "default", "name": "bare"}}))
    assert ("drain-no-owner", "bare") in found
    patch_pods("even", {"topologySpreadConstraints": [even | lines(found["zone-spread", "a"])]})
    patch_pods("large", {"containers": pod("large", cpu=4)["spec"]["containers"]})

    left = findings()
    assert not {kind for kind, _ in left} & {kind for kind, _ in found} - {"empty-nodes", "consolidate"}, left
    patch_pods("homely", lines(left["one-zone", "homely"]))  # its author prefers that zone, so the strategy left it
    wait_for(lambda: api.get("Deployment", "homely")["status"].get("updatedReplicas") == 3)
    assert ("one-zone", "homely") not in findings()


@pytest.mark.long
def test_a_steered_cycle_leaves_no_workload_in_one_zone_that_could_span_two(plane):
    nodes = [node(f"{zone}{n}", zone=zone) for zone in "abc" for n in (1, 2)]
    members = deployment("set", 3) | {"kind": "StatefulSet"}
    apps = [deployment(f"web{n}", n) for n in (2, 3, 6)]
    alive(plane, [*nodes[:2], *apps, members, deployment("pinned", 2, nodeSelector={ZONE: "a"})])
    plane.load(nodes[2:])
    scene = Scene(plane)
    scene.policy_file = plane.write("spread", yaml.safe_load(trimtab("report", "--print-policy", "spread")))
    scene.flags = register_steering(plane, scene.port)

    def cycle():
        scene.run_once(port=scene.port)
        come_to_rest(plane)
        return {
            e["metadata"]["uid"]: (e["metadata"]["labels"]["app"], e["spec"]["nodeName"][0]) for e in api.list("Pod")
        }

    api, before = plane.api, {each["metadata"]["uid"] for each in plane.api.list("Pod")}
    after = cycle()
    assert Counter(app for app, _ in set(after.values())) == {"web2": 2, "web3": 2, "web6": 2, "set": 3, "pinned": 1}
    assert len(after.keys() - before) == 5
    assert cycle() == after


def test_manifests_meet_a_live_limit_range(plane):
    limits = named("LimitRange", "v1", "r", {"limits": [{"type": "Container", "defaultRequest": {"cpu": "3"}}]})
    plane.load([node("a"), limits])
    change = report(plane, "-f", str(plane.write("app", deployment("shop", 2))))["change"]
    assert (change["pods"], change["unplaced"]) == (2, 1)
