"""Changes to try on a cluster before simulating it. Each takes its flag's text and says what it did."""

import re
from collections.abc import Iterable
from datetime import datetime
from fnmatch import fnmatchcase
from itertools import count as numbers
from itertools import islice

from msgspec.structs import replace

from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.wording import count
from trimtab.descheduling.workloads import is_daemon, workload_of
from trimtab.errors import InputError
from trimtab.objects.meta import FrozenMap, labels_of
from trimtab.objects.node import BETA_ZONE, HOSTNAME, ZONE, Node, Taint
from trimtab.objects.node_rules import ANY_NODE
from trimtab.objects.pod import Pod
from trimtab.simulation.controllers import replace_pod

_MOST_ADDED = 10_000
_TAINT = re.compile(
    r"(?P<nodes>[^=:]+)=(?P<key>[^=:]+)(?:=(?P<value>[^=:]*))?:(?P<effect>NoSchedule|PreferNoSchedule|NoExecute)"
)
_CORDON = Taint("node.kubernetes.io/unschedulable", effect="NoSchedule")


class WhatIf:
    """New and displaced pods are left Pending, for the simulation to schedule."""

    def __init__(self, cluster: Cluster, now: datetime) -> None:
        self._cluster, self._now = cluster, now

    def add_nodes(self, text: str) -> str:
        """`NODE[=N]`: empty copies of a node, with its DaemonSet pods."""
        name, copies = _counted("--add-node", text, "NODE[=N]", default=1)
        model, cluster = self._nodes("--add-node", name)[0], self._cluster
        daemons = [pod for pod in cluster.pods_on(model.key) if is_daemon(pod) and not pod.terminating]
        lasting = tuple(taint for taint in model.taints if not taint.key.startswith("node.kubernetes.io/"))
        unused = (new for n in numbers(1) if (new := f"{model.key}-new-{n}") not in cluster.nodes)
        for new in islice(unused, copies):
            labels = labels_of({**model.labels, HOSTNAME: new})
            cluster.put(
                replace(
                    model, key=new, labels=labels, taints=lasting, unschedulable=False, ready=True, images=FrozenMap()
                )
            )
            if limits := cluster.get("CSINode", model.key):
                cluster.put(replace(limits, key=new))
            for pod in daemons:
                cluster.put(
                    pod.changed(key=f"{pod.key}-{new}", uid=f"{pod.uid}-{new}", node_name=new, node_rules=ANY_NODE)
                )
        return f"Added {count(copies, 'node')} like {model.key}."

    def remove_nodes(self, text: str) -> str:
        return self._remove(self._nodes("--remove-node", text), "Removed")

    def fail_zone(self, zone: str) -> str:
        zones = {name: node.labels.get(ZONE, node.labels.get(BETA_ZONE)) for name, node in self._cluster.nodes.items()}
        if zone not in zones.values():
            known = ", ".join(sorted({each for each in zones.values() if each})) or "none"
            raise InputError(f"--fail-zone: no node is in the zone {zone!r} (zones: {known})")
        return self._remove(
            [self._cluster.nodes[name] for name in sorted(zones) if zones[name] == zone], f"Lost {zone}:"
        )

    def cordon(self, text: str) -> str:
        """The node controller adds a taint to a cordoned node, and so does this."""
        nodes = self._nodes("--cordon", text)
        for node in nodes:
            self._cluster.put(replace(_tainted(node, _CORDON), unschedulable=True))
        return f"Cordoned {_listed(nodes)}."

    def taint(self, text: str) -> str:
        form = _TAINT.fullmatch(text)
        if form is None:
            raise InputError(
                f"--taint: {text!r} is not NODE=KEY[=VALUE]:EFFECT (such as node-1=maintenance:NoSchedule)"
            )
        nodes, taint = self._nodes("--taint", form["nodes"]), Taint(form["key"], form["value"], form["effect"])
        for node in nodes:
            self._cluster.put(_tainted(node, taint))
            if taint.effect == "NoExecute":
                self._displace(
                    pod for pod in self._cluster.pods_on(node.key) if not taint.tolerated_by(pod.tolerations)
                )
        return f"Tainted {_listed(nodes)} with {taint}."

    def scale(self, text: str) -> str:
        """`NAMESPACE/NAME=N`, for a Deployment, ReplicaSet or StatefulSet. New pods copy a running one."""
        name, replicas = _counted("--scale", text, "NAMESPACE/NAME=N")
        cluster, pods = self._cluster, self._pods_of(name)
        for pod in pods[replicas:]:
            cluster.remove("Pod", pod.key)
        model = pods[-1]
        unused = (new for n in numbers() if f"{model.namespace}/{(new := f'{_stem(model)}-{n}')}" not in cluster.pods)
        for new in islice(unused, max(0, replicas - len(pods))):
            cluster.put(self._copy(model, new))
        if workload := cluster.workload_of(model):
            cluster.put(replace(workload, replicas=replicas))
        return f"Scaled {workload_of(model, cluster)} from {len(pods)} to {replicas}."

    def _pods_of(self, name: str) -> list[Pod]:
        """Lowest ordinal first."""
        namespace, _, rest = name.partition("/")
        owned: dict[str, list[Pod]] = {}
        for pod in self._cluster.pods.values():
            if (
                pod.namespace == namespace
                and pod.controller
                and not (pod.terminating or pod.finished or is_daemon(pod))
            ):
                owner = workload_of(pod, self._cluster)
                if owner.endswith(f"/{rest}"):
                    owned.setdefault(owner, []).append(pod)
        if len(owned) != 1:
            found = f"it could be {' or '.join(sorted(owned))}" if owned else "no such workload has a running pod"
            raise InputError(f"--scale: {name!r}: {found}")
        return sorted(owned.popitem()[1], key=lambda pod: (len(pod.key), pod.key))

    def _copy(self, model: Pod, name: str) -> Pod:
        """A claim that is named after the model, as a StatefulSet's are, gets a new one of its own."""
        cluster, claims = self._cluster, []
        for own in model.volumes.claims:
            claims.append(own.removesuffix(model.name) + name if own.endswith(f"-{model.name}") else own)
            key, claim = f"{model.namespace}/{claims[-1]}", cluster.claims.get(f"{model.namespace}/{own}")
            if claim and key not in cluster.claims:
                storage_class = cluster.storage_classes.get(claim.storage_class)
                if storage_class and storage_class.waits_for_consumer:
                    claim = replace(claim, volume="", bound=False, selected_node="", phase="Pending")
                cluster.put(replace(claim, key=key, uid=key))
        return renew(model, cluster, self._now, name).changed(volumes=replace(model.volumes, claims=tuple(claims)))

    def _nodes(self, flag: str, pattern: str) -> list[Node]:
        if names := sorted(name for name in self._cluster.nodes if fnmatchcase(name, pattern)):
            return [self._cluster.nodes[name] for name in names]
        raise InputError(f"{flag}: no node matches {pattern!r}")

    def _remove(self, nodes: list[Node], verb: str) -> str:
        displaced = self._displace(pod for node in nodes for pod in self._cluster.pods_on(node.key))
        for node in nodes:
            self._cluster.remove("Node", node.key)
        return f"{verb} {_listed(nodes)}, which leaves {count(displaced, 'pod')} to schedule."

    def _displace(self, pods: Iterable[Pod]) -> int:
        return sum(replace_pod(pod, self._cluster, self._now) is not None for pod in list(pods))


def _counted(flag: str, text: str, form: str, default: int | None = None) -> tuple[str, int]:
    name, equals, number = text.partition("=")
    if not equals and default is not None:
        return name, default
    if not re.fullmatch("[0-9]{1,5}", number) or int(number) > _MOST_ADDED:
        raise InputError(f"{flag}: {text!r} is not {form}, with N from 0 to {_MOST_ADDED:,}")
    return name, int(number)


def _tainted(node: Node, taint: Taint) -> Node:
    others = (each for each in node.taints if (each.key, each.effect) != (taint.key, taint.effect))
    return replace(node, taints=(*others, taint))


def _stem(pod: Pod) -> str:
    return pod.controller.name if pod.controller else pod.name


def _listed(nodes: list[Node]) -> str:
    return ", ".join(node.key for node in nodes) if len(nodes) <= 3 else count(len(nodes), "node")
