"""One autoscaler fills a cluster. Each variant then starts from a copy of it."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from lab.autoscalers.peers import Peer, Removes
from lab.autoscalers.scenario import CORE_PRICE, INSTANCE_TYPE, PRICES, Scenario
from lab.autoscalers.stage import Stage
from lab.controlplane import ControlPlane, Object, Process, free_port
from lab.controlplane.interceptors import Interceptors
from lab.controlplane.webhook import register_steering

VARIANTS = {
    "alone": Removes.UNDERUSED,
    "interceptor": Removes.UNDERUSED,
    "consolidate": Removes.EMPTY,
    "tide": Removes.CLOSED,
}
_QUIET_SECONDS = 75  # Karpenter may take 25 s to act, and as long again each time that it thinks better of it
_LIMIT_SECONDS = 1200
_TIDES, _HIGH_SECONDS = 2, 60


class Result(NamedTuple):
    before: float
    after: float
    nodes: int
    moved: int
    dark: int
    bought: int
    bought_beside_taint: int
    moved_again: int
    moved_back: int
    seconds: float
    settled: bool


def fill(plane: ControlPlane, peer: Peer, scenario: Scenario) -> list[Object]:
    """The cluster once every wave runs, without the Deployments that then end."""
    with Stage(plane) as stage:
        stage.open(peer.install(plane, Removes.NOTHING, []))
        stage.programs.append(peer.start(plane, Removes.NOTHING))
        pods = 0
        for wave in scenario.waves:
            plane.load(wave)
            pods += sum(each["spec"]["replicas"] for each in wave)
            stage.until_serving(pods)
        found = [
            each for kind in (*peer.kinds, "Node", "Deployment", "ReplicaSet", "Pod") for each in plane.api.list(kind)
        ]
    return [each for each in found if each["metadata"]["labels"].get("app") not in scenario.ended]


def play(plane: ControlPlane, peer: Peer, scenario: Scenario, start: list[Object], variant: str, logs: Path) -> Result:
    removes = VARIANTS[variant]
    with Stage(plane, logs) as stage, ExitStack() as stack:
        stage.open(peer.install(plane, removes, start))
        tally = stage.tally
        if variant == "interceptor":
            stage.programs += stack.enter_context(Interceptors(plane)).replicas
        tally.begin()
        before = tally.price
        stage.programs.append(peer.start(plane, removes))
        if removes is not Removes.UNDERUSED:
            stage.programs.append(_start_consolidating(plane))
        tally.changed = time.monotonic()
        asked_for = sum(_tide(stage, scenario) for _ in range(_TIDES)) if variant == "tide" else 0
        settled = stage.until_settled(_QUIET_SECONDS, _LIMIT_SECONDS)
        counts = tally.bought, tally.bought_beside_taint, tally.moved_again, tally.moved_back
        moved, dark = tally.started - asked_for, len(tally.outages.dark)
        return Result(before, tally.price, len(tally.nodes), moved, dark, *counts, tally.changed - tally.began, settled)


def policy() -> Object:
    """That of docs/cost.md, with the catalog's prices, and a thirtieth of the wait for a new node."""
    prices = [{"labels": {INSTANCE_TYPE: name}, "price": price} for name, price in PRICES.items()]
    thresholds = {"cpu": 100, "memory": 100}
    arguments = {"thresholds": thresholds, "prices": prices, "minSavingPerMove": CORE_PRICE, "minNodeAge": "20s"}
    profile = {
        "name": "default",
        "pluginConfig": [{"name": "Consolidate", "args": arguments}],
        "plugins": {"balance": {"enabled": ["Consolidate"]}},
    }
    return {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile]}


def _start_consolidating(plane: ControlPlane) -> Process:
    port = free_port()
    flags = [*register_steering(plane, port, timeout_seconds=10), "--bind-address=127.0.0.1", f"--secure-port={port}"]
    flags += [f"--kubeconfig={plane.kubeconfig}", f"--policy-config-file={plane.write('policy', policy())}"]
    process = plane.trimtab("descheduler", *flags, "--surge", "--descheduling-interval=20s", "--min-ready=10s")
    process.wait_until(lambda: plane.scrape(port, "/readyz"), "the descheduler to be ready")
    return process


def _tide(stage: Stage, scenario: Scenario) -> int:
    """The load rises at the worst moment, when an emptied node is closed, and falls again. Gives the pods it added."""
    usual = sum(each["spec"]["replicas"] for each in stage.plane.api.list("Deployment"))
    added = sum(scenario.busy.values())
    stage.until(stage.tally.closed_and_empty, "an emptied node to be closed")
    for factor in (2, 1):
        for name, replicas in scenario.busy.items():
            stage.plane.api.patch("Deployment", f"default/{name}", {"spec": {"replicas": factor * replicas}})
        if factor > 1:
            stage.until_serving(usual + added)
            time.sleep(_HIGH_SECONDS)
    return added
