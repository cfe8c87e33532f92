"""Short ways to write a policy and read a plan."""

from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import trimtab
from trimtab.analysis.drain.check import check_drain
from trimtab.descheduling.cycle.preview import preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.cycle.rounds import plan_round
from trimtab.descheduling.options import PlanOptions, SoFar, Usage
from trimtab.descheduling.policy.reading import Policy, parse_policy
from trimtab.descheduling.registry import PLUGINS
from trimtab.scheduling.config import parse_scheduler_config
from trimtab.scheduling.engine import Engine
from trimtab.testing import node, workload

DATA = Path(__file__).parents[1] / "data"
NOW = datetime(2026, 1, 2, tzinfo=UTC)  # a day after the builders' pods were created

TAINTS = {"RemovePodsViolatingNodeTaints": {}}
DUPLICATES = {"RemoveDuplicates": {}}
SPREAD = {"RemovePodsViolatingTopologySpreadConstraint": {}}
ANTI_AFFINITY = {"RemovePodsViolatingInterPodAntiAffinity": {}}
LOW = {"LowNodeUtilization": {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}}
HIGH = {"HighNodeUtilization": {"thresholds": {"cpu": 30}}}
RESTART = {"PodLifeTime": {"maxPodLifeTimeSeconds": 60}}


def policy(configured, plugins=PLUGINS, **top):
    enabled = {}
    for name in configured:
        for point in plugins[name].extension_points():
            enabled.setdefault(point, {"enabled": []})["enabled"].append(name)
    config = [{"name": name, "args": args} for name, args in configured.items()]
    profile = {"name": "default", "pluginConfig": config, "plugins": enabled}
    document = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile], **top}
    return parse_policy(document, plugins)


def plan(cluster, configured, **more):
    return planned(cluster, configured, **more).plan


accepting_outages = partial(trimtab.plan, allow_outage=True)


def commands(cluster, configured, **more):
    return planned(cluster, configured, **more).commands


def planned(cluster, configured, *, engine=None, so_far=None, usage=None, top=None, plugins=PLUGINS, **options):
    """Most tests are about other rules, so they accept outages and wait for no proof unless they say otherwise."""
    options = {"allow_outage": True, "min_ready": timedelta(), **options}
    chosen = policy(configured, plugins, **(top or {}))
    request = Request(chosen, engine or Engine(), PlanOptions(**options), usage=usage or Usage())
    return plan_round(request, cluster, NOW, so_far or SoFar())


def one_round(cluster, rules, engine, now, options=None):
    return preview(Request(rules, engine, options or PlanOptions()), cluster, now, first_round=True)


def drain_check(cluster, emptied, consent, engine, now, options):
    return check_drain(Request(Policy(), engine, options), cluster, emptied, consent, now)


def whole_cycle(cluster, rules, engine, now, options=None):
    return preview(Request(rules, engine, options or PlanOptions()), cluster, now)


def engine_with(**fields):
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return Engine(parse_scheduler_config(header | fields))


def packing_engine():
    fit = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}
    unbalanced = {"score": {"disabled": [{"name": "NodeResourcesBalancedAllocation"}]}}
    return engine_with(profiles=[{"schedulerName": "default-scheduler", "plugins": unbalanced, "pluginConfig": [fit]}])


def moves(made):
    return [(move.pod.partition("/")[2], move.to) for move in (getattr(each, "move", each) for each in made.moves)]


def moved(made):
    return [name for name, _ in moves(made)]


def skips(made):
    return {skip.pod.partition("/")[2]: skip.code for skip in made.skipped}


def retiring(name, **fields):
    return node(name, taints=["retiring:NoSchedule"], **fields)


def leaving(manifest):
    manifest["metadata"]["deletionTimestamp"] = "2026-01-02T00:00:10Z"
    return manifest


def spread(app, key="topology.kubernetes.io/zone", when="DoNotSchedule", skew=1):
    selector = {"matchLabels": {"app": app}}
    return {"maxSkew": skew, "topologyKey": key, "whenUnsatisfiable": when, "labelSelector": selector}


def pod_rule(kind, app, key="kubernetes.io/hostname"):
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}
    return {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def prefers(label, value, weight=100):
    term = {"weight": weight, "preference": {"matchExpressions": [{"key": label, "operator": "In", "values": [value]}]}}
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}


def requires(label, value):
    term = {"matchExpressions": [{"key": label, "operator": "In", "values": [value]}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}


def deployment(name, on, *, strategy=None, **fields):
    """A Deployment, its ReplicaSet, and the pods `name-0`, `name-1`..."""
    replica_set, *pods = workload(name, on, labels={"pod-template-hash": "abc"}, **fields)
    metadata = {"name": name, "namespace": "default", "uid": f"deployment-{name}"}
    spec = replica_set["spec"] | {"strategy": strategy or {}, "selector": {"matchLabels": {"app": name}}}
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name, "uid": metadata["uid"], "controller": True}
    replica_set["metadata"]["ownerReferences"] = [owner]
    replica_set["spec"]["selector"]["matchLabels"]["pod-template-hash"] = "abc"
    return [{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}, replica_set, *pods]


def unready(manifest):
    manifest["status"]["conditions"] = [{"type": "Ready", "status": "False"}]
    return manifest
