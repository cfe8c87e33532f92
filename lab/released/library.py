"""`trimtab` and `trimtab.testing`: their names, their signatures, and what the promised attributes hold."""

import inspect
import itertools
import json
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

import trimtab
from lab.released.facts import Facts, values
from trimtab import testing

_BUILT_BY_USERS = ("Goal", "Guard", "Kind", "Onto", "Preemption", "Rejection", "Restart")
_KINDS_OF_VALUE = (bool, str, int, float, datetime, np.ndarray, Mapping, Iterable)
_NOTE = trimtab.Kind("Note", "example.com/v1", "notes")


def library(record: Path) -> Facts:
    for module in (trimtab, testing):
        for name in module.__all__:
            yield from _exported(f"{module.__name__}.{name}", getattr(module, name))
    samples = _samples(record / "inputs")
    for name, attributes in _promised(record / "inputs/library.md"):
        yield from _attributes(name, samples.get(name) or getattr(trimtab, name), attributes)
        if name == "Rank":
            ranks = sorted(attributes, key=trimtab.Rank.__getitem__)
            yield from (f"Rank.{first} < Rank.{second}" for first, second in itertools.pairwise(ranks))
    yield from _values(samples)
    yield from _built()


def _promised(page: Path) -> Iterable[tuple[str, list[str]]]:
    """From the release's own manual."""
    for classes, attributes in re.findall(r"^\| (`[A-Z].*?) \| (.*) \|$", page.read_text(), re.MULTILINE):
        for name in re.findall(r"\w+", classes):
            yield name, re.findall(r"\w+", attributes)


def _exported(title: str, thing: Any) -> Facts:
    yield title
    if inspect.isfunction(thing) or title.rpartition(".")[2] in _BUILT_BY_USERS:
        yield from _signature(title, thing)
    if inspect.isclass(thing):
        bases = {name: getattr(trimtab, name) for name in trimtab.__all__} | {"Exception": Exception}
        yield from (f"{title} is a {name}" for name, base in bases.items() if any(base is b for b in thing.__mro__[1:]))


def _signature(title: str, function: Callable[..., Any]) -> Facts:
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    yield f"{title}() needs {[each.name for each in named if each.default is each.empty]}"
    yield f"{title}() is {'async' if inspect.iscoroutinefunction(function) else 'not async'}"
    for position, each in enumerate(parameters):
        if each not in named:
            yield f"{title}() takes any {'keywords' if each.kind is each.VAR_KEYWORD else 'number of arguments'}"
            continue
        yield from [f"{title}() takes {each.name}="] * (each.kind is not each.POSITIONAL_ONLY)
        yield from [f"{title}() takes {each.name} at {position}"] * (each.kind is not each.KEYWORD_ONLY)
        if each.default is not each.empty:
            default = each.default.name if isinstance(each.default, trimtab.Rank) else repr(each.default)
            yield f"{title}() has {each.name}={default}"


def _attributes(title: str, sample: Any, names: Iterable[str]) -> Facts:
    for name in names:
        if not hasattr(sample, name):
            continue
        yield f"{title}.{name}"
        value = getattr(sample, name)
        if inspect.isroutine(value):
            yield from _signature(f"{title}.{name}", value)
        elif not inspect.isclass(sample):
            yield from (f"{title}.{name} is {kind.__name__}" for kind in _KINDS_OF_VALUE if isinstance(value, kind))


def _samples(inputs: Path) -> dict[str, Any]:
    manifests = json.loads((inputs / "cluster.json").read_text())["items"]
    note = {"apiVersion": "example.com/v1", "kind": "Note", "metadata": {"name": "n", "namespace": "default"}}
    cluster = testing.cluster(manifests, note | {"spec": {"node": "busy"}}, kinds=[_NOTE])
    samples: dict[str, Any] = {
        "Cluster": cluster,
        "Pod": cluster.pods["default/web-0"],
        "Node": cluster.nodes["tainted"],
        "Kind": _NOTE,
        "Decision": trimtab.explain(cluster, "web-0"),
        "Preemption": trimtab.explain(cluster, "urgent").preemption,
        "Plan": trimtab.plan(cluster, inputs / "policy.json"),
        "Goal": trimtab.Goal("why"),
        "Onto": trimtab.Onto("why", ["idle"]),
        "Restart": trimtab.Restart("why"),
    }

    class Look(trimtab.Strategy):
        def balance(self, planner: trimtab.Planner) -> None:
            samples.update(Strategy=self, Planner=planner)
            planner.protection(samples["Pod"])

    class Listen(trimtab.EvictionFilter):
        def filter(self, pod: trimtab.Pod, context: trimtab.EvictionContext) -> None:
            samples.update(EvictionFilter=self, EvictionContext=context)

    class Watch(trimtab.SchedulerPlugin):
        def post_filter(self, pod: Any, cluster: Any, outcome: Any, filters: Any) -> None:
            samples.update(SchedulerPlugin=self, Filtering=outcome, Filters=filters)

    points = {"balance": {"enabled": ["Look"]}, "filter": {"enabled": ["Listen"]}}
    profile = {"name": "p", "pluginConfig": [{"name": "Look"}, {"name": "Listen"}], "plugins": points}
    trimtab.plan(cluster, {"profiles": [profile]}, plugins=[Look, Listen])
    scheduler = {"profiles": [{"plugins": {"postFilter": {"enabled": [{"name": "Watch"}]}}}]}
    trimtab.explain(cluster, "huge", scheduler_config=scheduler, plugins=[Watch])
    return samples


def _values(samples: dict[str, Any]) -> Facts:
    """The manual's second table: what the attributes give in their turn."""
    cluster, pod, decision, plan = (samples[name] for name in ("Cluster", "Pod", "Decision", "Plan"))
    (note,) = cluster.find(_NOTE.id, "spec.node", "busy")
    for title, value, names in (
        ("pod.requests", pod.requests, "wanted"),
        ("pod.controller", pod.controller, "kind name uid"),
        ("taint", samples["Node"].taints[0], "key value effect"),
        ("object", note, "key name namespace body"),
        ("columns", cluster.columns, "size nodes names row_of alive allocatable requested"),
        ("memo", cluster.memo, "of_nodes"),
        ("verdict", decision.verdict("tainted"), "plugin reasons"),
        ("move", plan.moves[0], "pod source to strategy profile confidence reason"),
        ("skip", plan.skipped[0], "pod strategy profile code detail"),
    ):
        yield from _attributes(title, value, names.split())
    columns, row = cluster.columns, cluster.columns.row_of["busy"]
    answers = {
        "pods_on": sorted(each.key for each in cluster.pods_on("busy")),
        "pods_of": sorted(each.key for each in cluster.pods_of(pod.controller.uid)),
        "all": {key: each.name for key, each in cluster.all(_NOTE.id).items()},
        "get": cluster.get(_NOTE.id, note.key).body["spec"],
        "wanted": dict(pod.requests.wanted),
        "cpu": [int(columns.requested["cpu"][row]), int(columns.allocatable["cpu"][row])],
        "scores": dict(decision.scores("idle")),
    }
    yield from values("answer", answers)


def _built() -> Facts:
    yield from values("node", testing.node("a", zone="z", labels={"k": "v"}, taints=["k=v:NoSchedule"]))
    yield from values("pod", testing.pod("p", on="a", cpu="1", memory="1Gi", claims=["c"], schedulerName="s"))
    yield from values("workload", testing.workload("w", ["a"], kind="StatefulSet"))
    yield from values("budget", testing.budget("w", allowed=1))
    yield from values("volume", testing.volume("c", zone="z"))
