"""Fills a cluster the way real ones get out of balance: the pods are placed, and then the nodes change."""

import gzip
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import msgspec

from lab.generate.apps import App, make_agent, make_app, under_deployment
from lab.generate.manifests import controller_objects, foundations, pod_object, volume_objects
from lab.generate.nodes import Manifest, drift, make_node
from trimtab.cluster.state import Cluster
from trimtab.objects.decoder import Decoder
from trimtab.objects.node import ZONE
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine

_JOINED_LATER = 0.2  # the share of nodes that are still empty


@dataclass(frozen=True)
class Generated:
    nodes: list[Manifest]
    apps: list[tuple[App, list[str]]]  # each with its pods' nodes

    def objects(self) -> Iterator[Manifest]:
        """Every manifest, made on demand, by kind as kubectl lists them."""
        zones = {node["metadata"]["name"]: node["metadata"]["labels"][ZONE] for node in self.nodes}
        yield from foundations()
        yield from self.nodes
        others = [each for app, on in self.apps for each in controller_objects(app, len(on))]
        for app, name, node in self._pods():
            if app.has_volumes:
                others += volume_objects(app, name, zones[node])
        yield from sorted(others, key=lambda each: each["kind"])
        yield from (pod_object(*each) for each in self._pods())

    def cluster(self) -> Cluster:
        return Cluster(filter(None, map(Decoder().convert, self.objects())))

    def write(self, path: Path) -> None:
        """As `kubectl get -o json` would, gzipped if the name says so."""
        with gzip.open(path, "wb", compresslevel=1) if path.suffix == ".gz" else path.open("wb") as file:
            file.write(b'{\n    "apiVersion": "v1",\n    "items": [')
            for number, each in enumerate(self.objects()):
                text = msgspec.json.format(msgspec.json.encode(each, order="sorted"), indent=4)
                file.write((b",\n" if number else b"\n") + b"        " + text.replace(b"\n", b"\n        "))
            file.write(b'\n    ],\n    "kind": "List",\n    "metadata": {\n        "resourceVersion": ""\n    }\n}\n')

    def _pods(self) -> Iterator[tuple[App, str, str]]:
        return ((app, f"{app.name}-{n}", node) for app, on in self.apps for n, node in enumerate(on))


def generate(
    nodes: int, pods_per_node: float = 29, seed: int = 1, *, deployments: bool = False, full: bool = False
) -> Generated:
    """The engine places the pods, so this takes about half a millisecond for each.

    `deployments` puts one over each ReplicaSet, and changes nothing else. A `full` cluster has nodes of two thirds the
    size, so that most are more than half full, and a disruption budget for every workload.
    """
    random, decoder = Random(seed), Decoder()
    scale = max(1, round(pods_per_node / (13.5 if full else 9)))
    manifests = [make_node(number, scale, random) for number in range(nodes)]
    original = manifests[: nodes - int(nodes * _JOINED_LATER)]
    cluster, engine = Cluster(filter(None, map(decoder.convert, [*foundations(), *original]))), Engine()
    apps = [(make_agent(random), [node["metadata"]["name"] for node in manifests])]
    for number, name in enumerate(apps[0][1][: len(original)]):
        cluster.put(decode_pod(pod_object(apps[0][0], f"agent-{number}", name), decoder))
    missing, placed = int(nodes * pods_per_node) - nodes, list[App]()
    for number in range(missing):  # bounded, should the nodes fill up first
        app = make_app(number, placed, random)
        app = replace(app, has_budget=True) if full else app
        if on := _place(app, min(app.replicas, missing), engine, cluster, decoder):
            apps.append((under_deployment(app) if deployments else app, on))
            placed.append(app)
        if (missing := missing - len(on)) == 0:
            break
    for node in original:
        drift(node, random)
    return Generated(manifests, sorted(apps, key=lambda each: (each[0].namespace, each[0].name)))


def decode_pod(manifest: Manifest, decoder: Decoder) -> Pod:
    pod = decoder.convert(manifest)
    assert isinstance(pod, Pod)
    return pod


def _place(app: App, replicas: int, engine: Engine, cluster: Cluster, decoder: Decoder) -> list[str]:
    """Volumes are made afterwards, in whichever zone each pod landed."""
    for each in filter(None, map(decoder.convert, controller_objects(app, replicas))):
        cluster.put(each)
    model = decode_pod(pod_object(app, f"{app.name}-0", None), decoder)
    model = model.changed(volumes=msgspec.structs.replace(model.volumes, claims=()))
    on = []
    for number in range(replicas):
        pod = model.changed(key=f"{app.namespace}/{app.name}-{number}")
        if node := engine.decide(pod, cluster, preempt=False).node:
            engine.assume(pod, node, cluster)
            on.append(node)
    return on
