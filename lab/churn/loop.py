"""Runs one descheduler on one cluster for several cycles, letting the cluster come to rest after each."""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import trimtab
from lab.churn.ledger import Ledger
from lab.controlplane import ControlPlane, Object, free_port, wait_for
from lab.controlplane.webhook import register_steering
from trimtab.descheduling.measures.disorder import Disorder, measure
from trimtab.live.fetch import fetch_cluster
from trimtab.objects.decoder import Decoder
from trimtab.objects.kinds import SURGE_KINDS

START_SECONDS = 1
TERMINATION_SECONDS = 2
_RELEASED, _EVICTED = "Released pod for a surge", "Evicted pod"


@dataclass(frozen=True)
class Trial:
    policy: Path
    cycles: int = 5
    peer: Path | None = None
    """A program that takes upstream's flags, to run in place of trimtab."""
    own_scheduler: bool = False
    logs: Path | None = None
    surge: bool = False
    steer: bool = False
    allow_outage: bool = False


@dataclass
class Result:
    before: Disorder
    after: Disorder
    evictions: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    returned: int = 0
    stranded: int = 0
    preempted: int = 0
    deployments: int = 0
    dark: int = 0
    previewed: int = 0
    """The moves that `trimtab plan` showed for the first cycle."""
    as_planned: int = 0
    """Replacements that the ledger saw bound to the node that trimtab had named."""
    planned: int = 0
    """From here on, the counts are from trimtab's own log. Those above are the ledger's."""
    missed: int = 0
    failed: int = 0
    braked: int = 0


def run(plane: ControlPlane, objects: Sequence[Object], trial: Trial) -> Result:
    ledger = bring_up(plane, objects, trial)
    disorder = _disorder(plane)
    result = Result(disorder, disorder)
    result.previewed = 0 if trial.peer else _preview(plane, trial)
    flags = _flags(plane, trial)
    for _ in range(trial.cycles):
        log = _cycle(plane, trial, flags, result)
        wait_for(ledger.at_rest, "the cluster to come to rest", 900)
        take_stock(log, ledger.close_cycle(), result)
        result.evictions.append(ledger.evicted - sum(result.evictions))
        print(f"  cycle {len(result.evictions)}: {result.evictions[-1]} evicted", file=sys.stderr)
        if result.braked or not (trial.peer or result.evictions[-1]):
            break  # The next cycle would find the same cluster. A peer may leave its choices to chance.
    result.after = _disorder(plane)
    result.returned, result.stranded, result.preempted = ledger.returned, ledger.stranded, ledger.preempted
    result.deployments, result.dark = len(ledger.outages.serving), len(ledger.outages.dark)
    for deployment in sorted(ledger.outages.dark):
        print(f"  {deployment} was dark", file=sys.stderr)
    return result


def take_stock(log: Sequence[Object], landings: Mapping[str, Sequence[str]], result: Result) -> None:
    """Sets what trimtab said in one cycle against what the ledger saw."""
    released = {line["pod"] for line in log if line["msg"] == _RELEASED}
    plans: defaultdict[str, list[str | None]] = defaultdict(list)
    for line in log:
        if line["msg"] == _RELEASED or (line["msg"] == _EVICTED and line["pod"] not in released):
            plans[line["pod"]].append(line["to"])
        result.missed += line["msg"] == "Landing missed"
        result.failed += line["msg"].startswith("Workload did not recover")
        result.braked += line["msg"] == "The brake is set"
    for pod, nodes in plans.items():
        result.planned += sum(map(bool, nodes))
        result.as_planned += sum(to == landed for to, landed in zip(nodes, landings.get(pod, ()), strict=False))


def bring_up(plane: ControlPlane, objects: Sequence[Object], trial: Trial) -> Ledger:
    plane.load(objects)
    plane.start_kubelets(START_SECONDS, TERMINATION_SECONDS)
    controllers = plane.start_controllers()
    if trial.own_scheduler:
        config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
        file = plane.write("scheduler", config | {"leaderElection": {"leaderElect": False}})
        plane.trimtab("scheduler", "--config", file, "--kubeconfig", plane.kubeconfig, "--secure-port=0")
    else:
        plane.start_scheduler()
    controllers.wait_until(lambda: _controllers_are_up(plane), "the controllers to start")
    ledger = Ledger()
    ledger.follow(plane.api)
    wait_for(lambda: ledger.pods and ledger.at_rest(), "the cluster to come to rest", 900)
    ledger.begin()
    return ledger


def _controllers_are_up(plane: ControlPlane) -> bool:
    """A budget over no pod gets a status from the disruption controller, and is in nobody's way."""
    if probe := plane.api.get("PodDisruptionBudget", "default/churn-probe"):
        return bool(probe["status"].get("observedGeneration"))
    plane.api.create({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "churn-probe"}})
    return False


def _preview(plane: ControlPlane, trial: Trial) -> int:
    cluster, version = fetch_cluster(plane.kubeconfig, None, Decoder(SURGE_KINDS))
    own = ["default-scheduler"] * trial.own_scheduler or ["trimtab"]
    ways: dict[str, Any] = {"surge": trial.surge or None, "steer": trial.steer, "allow_outage": trial.allow_outage}
    return len(trimtab.plan(cluster, trial.policy, kubernetes_version=version, own_schedulers=own, **ways).all_moves)


def _flags(plane: ControlPlane, trial: Trial) -> list[str]:
    port = free_port() if trial.steer else 0
    flags = [f"--policy-config-file={trial.policy}", f"--kubeconfig={plane.kubeconfig}", f"--secure-port={port}"]
    if trial.peer:
        return flags
    if trial.steer:
        flags += ["--bind-address=127.0.0.1", *register_steering(plane, port)]
    wanted = {
        "--own-scheduler=default-scheduler": trial.own_scheduler,
        "--surge": trial.surge,
        "--allow-outage": trial.allow_outage,
    }
    return [*flags, "-v=4", "--logging-format=json", *(flag for flag, is_on in wanted.items() if is_on)]


def _cycle(plane: ControlPlane, trial: Trial, flags: Sequence[str], result: Result) -> list[Object]:
    """Gives trimtab's log. A cycle in which a move failed exits with 1, and is counted like any other."""
    started = time.monotonic()
    process = plane.run([trial.peer, *flags]) if trial.peer else plane.trimtab("descheduler", *flags)
    code, log = process.wait(3600), process.log()
    result.seconds.append(time.monotonic() - started)
    if trial.logs:
        with trial.logs.open("a") as logs:
            logs.write(log)
    lines = [] if trial.peer else [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    if code and not any(line.get("result") in ("braked", "unrecovered") for line in lines):
        raise SystemExit(f"the descheduler ended with code {code}:\n{log[-3000:]}")
    return lines


def _disorder(plane: ControlPlane) -> Disorder:
    return measure(fetch_cluster(plane.kubeconfig, None)[0])
