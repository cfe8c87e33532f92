"""What a plugin adds to one scheduling decision: `python -m lab.bench_plugins [--nodes 5000 | --dump FILE]`.

The same pods are decided with the default profile and with each plugin added, in turns, by CPU time. For
StorageLocality, every pod measured has a Longhorn volume of its own with three replicas, on nodes in racks of 20.
"""

import argparse
import gc
import json
from collections.abc import Iterator, Sequence
from random import Random
from statistics import median
from time import process_time
from typing import Any

from msgspec.structs import replace

from lab.generate import generate
from trimtab import Cluster, Node, Pod, SchedulerPlugin, load_dump, testing
from trimtab.extensions.loading import load_plugins
from trimtab.objects.decoder import Decoder
from trimtab.objects.meta import labels_of
from trimtab.objects.node import ZONE
from trimtab.scheduling.config import parse_scheduler_config
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.replicas import longhorn
from trimtab.scheduling.replicas.locator import LocatorArgs

_RACK_SIZE = 20


class PerNodeFilter(SchedulerPlugin):
    def filter_node(self, pod: Pod, node: Node, cluster: Cluster) -> str | None:
        return "node(s) were in maintenance" if "example.com/maintenance" in node.labels else None


class PerNodeScore(SchedulerPlugin):
    def score_node(self, pod: Pod, node: Node, cluster: Cluster) -> int:
        return 100 if node.labels.get(ZONE) == "zone-a" else 0


class PerNodeBoth(PerNodeFilter, PerNodeScore):
    pass


def measure(cluster: Cluster, pods: int, rounds: int) -> dict[str, Any]:
    waiting = _add_storage(cluster, pods)
    names = ("", PerNodeFilter.name, PerNodeScore.name, PerNodeBoth.name, "StorageLocality")
    engines = {name: _engine(name) for name in names}
    for name in names[2:]:
        decision = engines[name].decide(waiting[0], cluster)
        assert decision.node and name in decision.scores(decision.node), f"{name} took no part"
    gc.collect()
    gc.freeze()
    times = [{name: _milliseconds(engine, waiting, cluster) for name, engine in engines.items()} for _ in range(rounds)]
    fastest = {name: min(each[name] for each in times) for name in names}  # for a machine that is not quiet
    return {
        "nodes": len(cluster.nodes),
        "pods": len(cluster.pods),
        "feasibleNodes": len(engines[""].decide(waiting[0], cluster).feasible_nodes),
        "defaultProfileMs": round(median(each[""] for each in times), 3),
        "addedMs": {name: round(median(each[name] - each[""] for each in times), 3) for name in names[1:]},
        "addedMsInFastestRounds": {name: round(fastest[name] - fastest[""], 3) for name in names[1:]},
    }


def _engine(plugin: str) -> Engine:
    registry = load_plugins([PerNodeFilter, PerNodeScore, PerNodeBoth]).scheduling
    profile = {"plugins": {"multiPoint": {"enabled": [{"name": plugin}]}}} if plugin else {}
    return Engine(parse_scheduler_config({"profiles": [profile]}, registry))


def _milliseconds(engine: Engine, pods: Sequence[Pod], cluster: Cluster) -> float:
    started = process_time()
    for pod in pods:
        engine.decide(pod, cluster)
    return (process_time() - started) * 1000 / len(pods)


def _add_storage(cluster: Cluster, pods: int) -> list[Pod]:
    """The pods tolerate every taint, so that a plugin is asked about as many nodes as can be."""
    by_zone = sorted(cluster.nodes.values(), key=lambda node: (node.labels.get(ZONE, ""), node.key))
    for number, node in enumerate(by_zone):
        rack = {LocatorArgs().rack_label: f"rack-{number // _RACK_SIZE}"}
        cluster.put(replace(node, labels=labels_of(node.labels | rack)))
    decoder = Decoder(longhorn.Longhorn.kinds)
    for each in filter(None, map(decoder.convert, _manifests(sorted(cluster.nodes), pods))):
        cluster.put(each)
    return [cluster.pods[f"default/bench-{number}"] for number in range(pods)]


def _manifests(nodes: Sequence[str], pods: int) -> Iterator[dict[str, Any]]:
    random, about = Random(1), {"apiVersion": longhorn.NODE.api_version}
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    yield from (about | {"kind": "Node", "metadata": {"name": node}, "status": ready} for node in nodes)
    for name in (f"bench-{number}" for number in range(pods)):
        yield testing.pod(name, cpu="10m", memory="16Mi", claims=[name], tolerations=[{"operator": "Exists"}])
        yield from testing.volume(name, csi={"driver": longhorn.DRIVER, "volumeHandle": name})
        for node in random.sample(nodes, 3):
            spec = {"volumeName": name, "nodeID": node, "active": True, "healthyAt": "2026-01-01T00:00:00Z"}
            yield about | {"kind": "Replica", "metadata": {"name": f"{name}-{node}"}, "spec": spec}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--dump", help="a cluster written by lab.generate, to save making one")
    parser.add_argument("--pods", type=int, default=100, help="decisions in a round")
    parser.add_argument("--rounds", type=int, default=21)
    given = parser.parse_args(arguments)
    cluster = load_dump(given.dump) if given.dump else generate(given.nodes).cluster()
    print(json.dumps(measure(cluster, given.pods, given.rounds), indent=2))


if __name__ == "__main__":
    main()
