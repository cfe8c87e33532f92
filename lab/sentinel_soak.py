"""A healthy cluster whose nodes come and go, under `sentinel watch`. Exits with 1 if any audit is not NOMINAL.

Each turn is one wave of an autoscaler: nodes join empty, a workload grows, and the oldest node is marked, drained
and deleted. The descheduler moves that node's pods, and kubectl drains another node through the interceptor. Each of
the two has a lone replica, which must be surged. Every limit of the sentinel is its default.
"""

import argparse
import itertools
import sys
import time
from collections import Counter
from collections.abc import Iterator
from random import Random

from lab.controlplane import ControlPlane, Object, Process, free_port, is_ready, wait_for
from lab.controlplane.interceptors import Interceptors
from lab.programs import MissingProgram
from trimtab.objects.node import HOSTNAME
from trimtab.sentinel.archive import read_disruptions, read_history
from trimtab.sentinel.disruptions.record import Evidence
from trimtab.sentinel.disruptions.store import Filed, Filter
from trimtab.sentinel.manifest import Manifest
from trimtab.sentinel.wording import shares
from trimtab.testing import budget, node, pod, workload

_NODES, _WORKLOADS, _REPLICAS = 8, 8, 4
_TURN_SECONDS = 120
_POOL = {"karpenter.sh/nodepool": "general"}
_LEAVING = {"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}
_CHECKS = {"blind", "burst", "velocity", "errors", "stall", "imbalance", "thresholds", "churn", "harm", "outage"}


def _policy() -> Object:
    arguments = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 80}}
    plugins = {
        "deschedule": {"enabled": ["RemovePodsViolatingNodeTaints"]},
        "balance": {"enabled": ["LowNodeUtilization"]},
    }
    configs = [
        {"name": "LowNodeUtilization", "args": arguments},
        {"name": "RemovePodsViolatingNodeTaints", "args": {"includedTaints": [_LEAVING["key"]]}},
    ]
    profile = {"name": "soak", "pluginConfig": configs, "plugins": plugins}
    return {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile]}


def _first_objects() -> Iterator[Object]:
    """The general nodes are 60% full. One is over the target for good, beside idle ones that can take no pod."""
    yield from (node("full", labels=_POOL), pod("large", on="full", cpu="3400m"))
    yield from (node(f"node-{number}", labels=_POOL) for number in range(_NODES))
    yield from (node(f"gpu-{number}", taints=["nvidia.com/gpu:NoSchedule"]) for number in range(2))
    role = "node-role.kubernetes.io/control-plane"
    yield node("control", labels={role: ""}, taints=[f"{role}:NoSchedule"])
    for number in range(_WORKLOADS):
        homes = [f"node-{(number + replica) % _NODES}" for replica in range(_REPLICAS)]
        yield from workload(f"app{number}", homes, cpu="600m")
        yield budget(f"app{number}", allowed=1)


class Soak:
    def __init__(self, plane: ControlPlane, seed: int) -> None:
        self._plane, self._api, self._random = plane, plane.api, Random(seed)
        self._archive = plane.folder / "sentinel.db"
        self.turns = 0

    def run(self, seconds: float) -> list[Manifest]:
        sentinel = self._start()
        end = time.monotonic() + seconds
        for number in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
            self._turn(f"node-{_NODES + number}", f"node-{number}")
            self.turns += 1
        made = len(read_history(self._archive))
        sentinel.wait_until(lambda: len(read_history(self._archive)) > made, "a last audit")
        sentinel.stop()
        return read_history(self._archive)

    def disruptions(self) -> list[Filed]:
        return read_disruptions(self._archive, Filter())[0]

    def _start(self) -> Process:
        plane, port = self._plane, free_port()
        plane.load(_first_objects())
        plane.start_controllers(["deployment", "replicaset", "disruption", "garbagecollector"])
        plane.start_kubelets(ready_after=3, gone_after=2)
        plane.start_scheduler()
        policy = plane.write("policy", _policy())
        common = [f"--kubeconfig={plane.kubeconfig}", f"--policy-config-file={policy}", "--bind-address=127.0.0.1"]
        descheduler = plane.trimtab("descheduler", *common, "--descheduling-interval=10s", f"--secure-port={port}")
        descheduler.wait_until(lambda: _has_cycled(plane.scrape(port) or ""), "a cycle")
        metrics = [f"--metrics-url=https://127.0.0.1:{port}", "--insecure-skip-tls-verify", "--scrape-interval=5s"]
        watching = ["--schedule=* * * * *", "--secure-port=0", f"--state={self._archive}"]
        sentinel = plane.trimtab("sentinel", "watch", *common, *metrics, *watching)
        sentinel.wait_for_log("Audited")
        return sentinel

    def _turn(self, new: str, old: str) -> None:
        """The descheduler fills the new node. A spare joins empty beside it and goes unused, as autoscalers do."""
        start, app, spare = time.monotonic(), f"default/app{self._random.randrange(_WORKLOADS)}", f"spare-{self.turns}"
        self._deploy_lone(old)
        self._api.create(node(new, labels=_POOL))
        self._api.patch("Node", old, {"spec": {"taints": [_LEAVING]}})
        wait_for(lambda: not self._pods_on(old), f"the descheduler to drain {old}", 300)
        self._api.delete("Node", old)
        self._scale(app, _REPLICAS + 1)
        self._api.create(node(spare, labels=_POOL))
        self._deploy_lone(spare)
        time.sleep(max(0.0, start + _TURN_SECONDS - time.monotonic()))
        self._scale(app, _REPLICAS)
        plane = self._plane
        drain = plane.run([plane.program("kubectl"), f"--kubeconfig={plane.kubeconfig}", "drain", spare])
        if drain.wait(300):
            raise TimeoutError(f"kubectl could not drain {spare}: {drain.log()}")
        self._api.delete("Node", spare)
        for home in old, spare:
            self._api.delete("Deployment", f"default/lone-{home}")

    def _deploy_lone(self, home: str) -> None:
        name, term = f"lone-{home}", {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [home]}]}
        wish = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": term}]}
        template = {"metadata": {"labels": {"app": name}}, "spec": pod(name, affinity={"nodeAffinity": wish})["spec"]}
        spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
        self._api.create({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec})
        wait_for(lambda: any(map(is_ready, self._api.list("Pod", labels=f"app={name}"))), f"{name} to be Ready")

    def _scale(self, app: str, replicas: int) -> None:
        def settled() -> bool:
            pods = self._api.list("Pod", labels=f"app={app.partition('/')[2]}")
            return len(pods) == replicas and all(map(is_ready, pods))

        self._api.patch("ReplicaSet", app, {"spec": {"replicas": replicas}})
        wait_for(settled, f"{app} to have {replicas} Ready pods")

    def _pods_on(self, name: str) -> list[Object]:
        return self._api.list("Pod", fields=f"spec.nodeName={name}")


def _has_cycled(metrics: str) -> bool:
    counts = (line for line in metrics.splitlines() if line.startswith("descheduler_loop_duration_seconds_count"))
    return any(float(line.split()[-1]) for line in counts)


def faults(audits: list[Manifest]) -> list[str]:
    """Silence proves something only if there was something to judge."""
    found = [f"{each.audit_timestamp:%T} {check.name}: {check.detail}" for each in audits for check in each.firing]
    if unmade := _CHECKS - {check.name for each in audits for check in each.checks}:
        found.append(f"never judged: {', '.join(sorted(unmade))}")
    if not any(each.pods_evicted for each in audits):
        found.append("no eviction was counted")
    return found


def unseen(disruptions: list[Filed]) -> list[str]:
    """Both kinds of surge must be on record, with no second down."""
    surges = [each for each in disruptions if each.surged_at and each.down_seconds == 0]
    seen = {
        "trimtab": any(each.is_by(["trimtab"]) for each in surges),
        "the interceptor": any(each.evidence is Evidence.INTERCEPTOR and not each.program for each in surges),
    }
    return [f"no surge by {who} was recorded" for who, was in seen.items() if not was]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m lab.sentinel_soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="from 1 to 1440; the last turn and audit come on top")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if not 1 <= arguments.minutes <= 1440:
        parser.error("--minutes must be from 1 to 1440")
    with ControlPlane() as plane, Interceptors(plane, count=1):
        soak = Soak(plane, arguments.seed)
        audits = soak.run(arguments.minutes * 60)
        disruptions = soak.disruptions()
    statuses = Counter(each.status for each in audits)
    print(f"{2 * soak.turns} nodes joined and as many left; {sum(a.pods_evicted or 0 for a in audits)} evictions")
    print(f"{len(audits)} audits: {', '.join(f'{count} {status}' for status, count in statuses.items())}")
    actors, surges = Counter(each.actor for each in disruptions), sum(bool(each.surged_at) for each in disruptions)
    print(f"{len(disruptions)} disruptions, {surges} of them surges: {shares(actors)}")
    found = [*faults(audits), *unseen(disruptions)]
    sys.stdout.writelines(f"{fault}\n" for fault in found)
    return int(bool(found))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (MissingProgram, TimeoutError) as error:
        sys.exit(f"error: {error}")
