"""Changes to try on a cluster before simulating it. Each takes its flag's text and says what it did."""

import re
from collections.abc import Iterable
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import count as numbers
from itertools import islice

from msgspec.structs import replace

from trimtab.analysis.simulation.controllers import another, replace_pod
from trimtab.analysis.simulation.nodes import DOWN, UNREACHABLE, add_copy, cordoned, in_zone, tainted
from trimtab.analysis.simulation.record import Harm
from trimtab.cluster.state import Cluster
from trimtab.descheduling.harm.availability import Loss, outages
from trimtab.descheduling.harm.quotas import quota_room, refund
from trimtab.descheduling.wording import count
from trimtab.descheduling.workloads import is_daemon, is_released, tenants, workload_of
from trimtab.errors import InputError
from trimtab.objects.node import Node, Taint
from trimtab.objects.pod import Pod

_MOST_ADDED = 10_000
_TAINT = re.compile(
    r"(?P<nodes>[^=:]+)=(?P<key>[^=:]+)(?:=(?P<value>[^=:]*))?:(?P<effect>NoSchedule|PreferNoSchedule|NoExecute)"
)


def harm_of(pods: Iterable[Pod], cluster: Cluster) -> Harm:
    """If they are lost at once. DaemonSet and static pods serve only their own node."""
    found = outages(list(tenants(pods)), cluster)
    kinds = (Loss.WORKLOAD, Loss.MAJORITY, Loss.SERVICE)
    return Harm(*(tuple(each.subject for each in found if each.loss is kind) for kind in kinds))


class WhatIf:
    """New and displaced pods are left Pending, for the simulation to schedule."""

    def __init__(self, cluster: Cluster, now: datetime) -> None:
        self._cluster, self._now = cluster, now
        self.harm = Harm()
        """What the changes so far take down, until replacements are Ready."""

    def add_nodes(self, text: str) -> str:
        """`NODE[=N]`: empty copies of a node, with its DaemonSet pods."""
        name, copies = _counted("--add-node", text, "NODE[=N]", default=1)
        model = self._nodes("--add-node", name)[0]
        for number in range(copies):
            add_copy(model, self._cluster, first=number + 1)
        return f"Added {count(copies, 'node')} like {model.key}."

    def remove_nodes(self, text: str) -> str:
        nodes = self._nodes("--remove-node", text)
        displaced = self._displace([pod for node in nodes for pod in self._cluster.pods_on(node.key)])
        for node in nodes:
            self._cluster.remove("Node", node.key)
        return (
            f"Removed {_listed(nodes)}{displaced} That asks no disruption budget: "
            "`trimtab drain --check` tells whether nodes can be emptied."
        )

    def fail_zone(self, zone: str) -> str:
        """Its nodes stay registered, so they still count as domains for topology spread.

        A StatefulSet's pod there counts as displaced, although a real replacement waits until the node is deleted.
        """
        nodes = in_zone("--fail-zone", zone, self._cluster)
        return f"Lost {zone}: {_listed(nodes)}{self._taint(nodes, UNREACHABLE)}"

    def cordon(self, text: str) -> str:
        """The node controller adds a taint to a cordoned node, and so does this."""
        nodes = self._nodes("--cordon", text)
        for node in nodes:
            self._cluster.put(cordoned(node))
        return f"Cordoned {_listed(nodes)}."

    def taint(self, text: str) -> str:
        form = _TAINT.fullmatch(text)
        if form is None:
            raise InputError(
                f"--taint: {text!r} is not NODE=KEY[=VALUE]:EFFECT (such as node-1=maintenance:NoSchedule)"
            )
        nodes, taint = self._nodes("--taint", form["nodes"]), Taint(form["key"], form["value"], form["effect"])
        return f"Tainted {_listed(nodes)} with {taint}{self._taint(nodes, taint)}"

    def scale(self, text: str) -> str:
        """`NAMESPACE/NAME=N`, for a Deployment, ReplicaSet or StatefulSet. New pods copy one, within quotas."""
        name, replicas = _counted("--scale", text, "NAMESPACE/NAME=N")
        cluster, pods = self._cluster, self._pods_of(name)
        self._lose([] if replicas else pods)
        for pod in pods[replicas:]:
            cluster.remove("Pod", pod.key)
            refund(pod, cluster)
        model, wanted = pods[-1], max(0, replicas - len(pods))
        room = quota_room(model, cluster)
        admitted = min(wanted, room.pods) if room else wanted
        unused = (new for n in numbers() if f"{model.namespace}/{(new := f'{_stem(model)}-{n}')}" not in cluster.pods)
        for new in islice(unused, admitted):
            cluster.put(another(model, new, cluster, self._now))
        if workload := cluster.workload_of(model):
            cluster.put(replace(workload, replicas=replicas))
        said = f"Scaled {workload_of(model, cluster)} from {len(pods)} to {replicas}."
        if admitted < wanted and (full := quota_room(model, cluster)):
            said += f" {count(wanted - admitted, 'pod')} would be refused: {full.reason}."
        return said

    def _pods_of(self, name: str) -> list[Pod]:
        """Lowest ordinal first."""
        namespace, _, rest = name.partition("/")
        owned: dict[str, list[Pod]] = {}
        for pod in self._cluster.pods.values():
            if (
                pod.namespace == namespace
                and pod.controller
                and not (pod.terminating or pod.finished or is_daemon(pod) or is_released(pod))
            ):
                owner = workload_of(pod, self._cluster)
                if owner.endswith(f"/{rest}"):
                    owned.setdefault(owner, []).append(pod)
        if len(owned) != 1:
            found = f"it could be {' or '.join(sorted(owned))}" if owned else "no such workload has a running pod"
            raise InputError(f"--scale: {name!r}: {found}")
        return sorted(owned.popitem()[1], key=lambda pod: (len(pod.key), pod.key))

    def _nodes(self, flag: str, pattern: str) -> list[Node]:
        if names := sorted(name for name in self._cluster.nodes if fnmatchcase(name, pattern)):
            return [self._cluster.nodes[name] for name in names]
        raise InputError(f"{flag}: no node matches {pattern!r}")

    def _taint(self, nodes: list[Node], taint: Taint) -> str:
        for node in nodes:
            self._cluster.put(tainted(node, taint))
        if taint.effect != "NoExecute":
            return "."
        pods = [pod for node in nodes for pod in self._cluster.pods_on(node.key) if not self._outlasts(pod, taint)]
        told = self._displace(pods)
        stateful = sum(pod.controller is not None and pod.controller.kind == "StatefulSet" for pod in pods)
        if stateful and taint.key in DOWN:
            told += (
                f" StatefulSets own {stateful:,} of them, and make no new pod until the node is deleted or tainted "
                "node.kubernetes.io/out-of-service."
            )
        return told

    def _outlasts(self, pod: Pod, taint: Taint) -> bool:
        """The first toleration that matches has the say, and only one with no tolerationSeconds lasts."""
        toleration = next((each for each in pod.tolerations if each.tolerates(taint)), None)
        if toleration is None or toleration.toleration_seconds is not None:
            return False
        return toleration.key not in DOWN or is_daemon(pod) or self._tells_seconds

    @cached_property
    def _tells_seconds(self) -> bool:
        """Older snapshots dropped tolerationSeconds, also the 300 that admission gives to nearly every pod."""
        return any(
            each.toleration_seconds is not None for pod in self._cluster.pods.values() for each in pod.tolerations
        )

    def _lose(self, pods: list[Pod]) -> None:
        pairs = zip(self.harm, harm_of(pods, self._cluster), strict=True)
        dark, majority, services = ({*old, *new} for old, new in pairs)
        self.harm = Harm(tuple(sorted(dark)), tuple(sorted(majority - dark)), tuple(sorted(services)))

    def _displace(self, pods: list[Pod]) -> str:
        """Returns the rest of a sentence."""
        self._lose(pods)
        replaced = sum(replace_pod(pod, self._cluster, self._now) is not None for pod in pods)
        bare = sum(pod.controller is None and not pod.terminating for pod in pods)
        lost = f", and loses {count(bare, 'pod')} that nothing replaces" if bare else ""
        return f", which leaves {count(replaced, 'pod')} to schedule{lost}."


def _counted(flag: str, text: str, form: str, default: int | None = None) -> tuple[str, int]:
    name, equals, number = text.partition("=")
    if not equals and default is not None:
        return name, default
    if not re.fullmatch("[0-9]{1,5}", number) or int(number) > _MOST_ADDED:
        raise InputError(f"{flag}: {text!r} is not {form}, with N from 0 to {_MOST_ADDED:,}")
    return name, int(number)


def _stem(pod: Pod) -> str:
    return pod.controller.name if pod.controller else pod.name


def _listed(nodes: list[Node]) -> str:
    return ", ".join(node.key for node in nodes) if len(nodes) <= 3 else count(len(nodes), "node")
