"""How each autoscaler is set up and started: only with its kwok provider, and with no port beyond loopback."""

import json
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from itertools import product
from pathlib import Path
from typing import ClassVar

from lab.autoscalers.scenario import MACHINES, ZONE, ZONES, Machine, node
from lab.controlplane import ApiFailure, ControlPlane, Object, Process, free_port, read_objects, wait_for

_ONLY_EMPTY = [
    *("--scale-down-utilization-threshold=0.01", "--scale-down-gpu-utilization-threshold=0.01"),
    *("--ignore-daemonsets-utilization", "--ignore-mirror-pods-utilization"),
]
_SOFT = {"key": "trimtab.io/soft", "effect": "PreferNoSchedule"}


class Removes(Enum):
    NOTHING = auto()
    EMPTY = auto()
    CLOSED = auto()
    """Also only empty nodes, but after a delay, during which trimtab keeps them closed."""
    UNDERUSED = auto()


@dataclass(frozen=True)
class Karpenter:
    program: Path
    definitions: Path
    """Its source's kwok/charts/crds, or any folder with the definitions of its kinds and of KWOKNodeClass."""
    name: ClassVar = "karpenter"
    kinds: ClassVar = ("NodeClaim",)

    def install(self, plane: ControlPlane, removes: Removes, cluster: list[Object]) -> list[Object]:
        """Gives the objects to load: its own, and the cluster's as they would be under them."""
        for file in sorted(self.definitions.glob("*.yaml")):
            plane.load(read_objects(file))

        def served() -> bool:
            with suppress(ApiFailure):
                return not any(plane.api.list(kind) for kind in ("NodePool", "NodeClaim", "KWOKNodeClass"))
            return False

        wait_for(served, f"NodePool, NodeClaim and KWOKNodeClass to be defined by the files in {self.definitions}")
        disruption = {
            Removes.NOTHING: {"consolidateAfter": "Never"},
            Removes.EMPTY: {"consolidationPolicy": "WhenEmpty", "consolidateAfter": "0s"},
            Removes.CLOSED: {"consolidationPolicy": "WhenEmpty", "consolidateAfter": "30s"},
            Removes.UNDERUSED: {"consolidationPolicy": "WhenEmptyOrUnderutilized", "consolidateAfter": "0s"},
        }[removes]
        taints = [_SOFT] if removes is Removes.CLOSED else []
        template = {
            "taints": taints,
            "nodeClassRef": {"group": "karpenter.kwok.sh", "kind": "KWOKNodeClass", "name": "default"},
            "requirements": [{"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand"]}],
        }
        named = {"metadata": {"name": "default", "uid": "default"}}
        spec = {"template": {"spec": template}, "disruption": disruption}
        return [
            {"apiVersion": "karpenter.kwok.sh/v1alpha1", "kind": "KWOKNodeClass", "metadata": {"name": "default"}},
            {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "spec": spec} | named,
            *(_in_pool(each, taints) if each["kind"] in ("Node", "NodeClaim") else each for each in cluster),
        ]

    def start(self, plane: ControlPlane, removes: Removes) -> Process:
        catalog = plane.write("instance-types", [_instance_type(machine) for machine in MACHINES])
        # No flag keeps its two servers off the other interfaces. With these ports, a build that has them cannot start.
        flags = ["--metrics-port=-1", "--health-probe-port=-1", "--disable-leader-election=true"]
        flags += [f"--instance-types-file-path={catalog}", "--disable-cluster-state-observability=true"]
        process = plane.run([self.program, *flags], {"KUBECONFIG": str(plane.kubeconfig)})
        process.wait_until(
            lambda: "Starting workers" in process.log(),
            "it was at work (it must be built with its metrics and probe servers turned off)",
        )
        return process


@dataclass(frozen=True)
class ClusterAutoscaler:
    program: Path
    name: ClassVar = "cluster-autoscaler"
    kinds: ClassVar = ()

    def install(self, plane: ControlPlane, removes: Removes, cluster: list[Object]) -> list[Object]:
        config = {
            "apiVersion": "v1alpha1",
            "readNodesFrom": "configmap",
            "configmap": {"name": "kwok-provider-templates"},
            "nodegroups": {"fromNodeLabelKey": "group"},
            "nodes": {"skipTaint": True},
        }
        groups = {"apiVersion": "v1", "kind": "List", "items": [_group(*each) for each in product(MACHINES, ZONES)]}
        return cluster + [
            {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {"namespace": "kube-system", "name": f"kwok-provider-{key}"},
                "data": {key: json.dumps(value)},
            }
            for key, value in (("config", config), ("templates", groups))
        ]

    def start(self, plane: ControlPlane, removes: Removes) -> Process:
        flags = ["--cloud-provider=kwok", f"--address=127.0.0.1:{free_port()}", "--leader-elect=false", "-v=1"]
        flags += [f"--kubeconfig={plane.kubeconfig}", "--kube-client-qps=50"]
        # A thirtieth of its waits. Those for an eviction stay, since a pod's start is no shorter.
        flags += ["--scale-down-unneeded-time=20s", "--scale-down-delay-after-add=20s"]
        flags += ["--unremovable-node-recheck-timeout=10s", "--scale-down-delay-after-failure=6s"]
        flags += {
            Removes.NOTHING: ["--scale-down-enabled=false"],
            Removes.EMPTY: _ONLY_EMPTY,
            Removes.CLOSED: _ONLY_EMPTY,
            Removes.UNDERUSED: [],
        }[removes]
        env = {"KUBECONFIG": str(plane.kubeconfig), "KWOK_PROVIDER_MODE": "local", "POD_NAMESPACE": "kube-system"}
        process = plane.run([self.program, *flags], env)
        process.wait_until(
            lambda: plane.api.get("ConfigMap", "kube-system/cluster-autoscaler-status"), "it was at work"
        )
        return process


Peer = Karpenter | ClusterAutoscaler


def _in_pool(obj: Object, taints: list[Object]) -> Object:
    """As if the pool had had those taints when it made the node or claim. With the old hash it would have drifted."""
    metadata = obj["metadata"]
    annotations = {key: value for key, value in metadata["annotations"].items() if "nodepool-hash" not in key}
    owners = [each | {"uid": "default"} if each["kind"] == "NodePool" else each for each in metadata["ownerReferences"]]
    return obj | {
        "metadata": metadata | {"annotations": annotations, "ownerReferences": owners},
        "spec": obj["spec"] | {"taints": [*obj["spec"].get("taints", ()), *taints]},
    }


def _instance_type(machine: Machine) -> Object:
    def offering(zone: str) -> Object:
        labels = {"karpenter.sh/capacity-type": "on-demand", ZONE: zone}
        requirements = [{"key": key, "operator": "In", "values": [value]} for key, value in labels.items()]
        return {"Price": machine.price, "Requirements": requirements}

    platform = {"architecture": "amd64", "operatingSystems": ["linux"]}
    return platform | {"name": machine.name, "resources": machine.resources, "offerings": list(map(offering, ZONES))}


def _group(machine: Machine, zone: str) -> Object:
    name = f"{machine.name}-{zone}"
    template = node(name, machine, zone)
    template["metadata"]["labels"]["group"] = name
    template["metadata"]["annotations"] = {"cluster-autoscaler.kwok.nodegroup/name": name}
    template["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
    return template
