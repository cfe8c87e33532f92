"""Runs one descheduler on one cluster for several cycles, letting the cluster come to rest after each."""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lab.churn.ledger import Ledger
from lab.controlplane import ControlPlane, Object, wait_for
from trimtab.descheduling.measures.disorder import Disorder, measure
from trimtab.live.fetch import fetch_cluster

START_SECONDS = 1
TERMINATION_SECONDS = 2


@dataclass(frozen=True)
class Trial:
    policy: Path
    cycles: int = 5
    peer: Path | None = None
    """A program that takes upstream's flags, to run in place of trimtab."""
    own_scheduler: bool = False
    logs: Path | None = None


@dataclass
class Result:
    before: Disorder
    after: Disorder
    evictions: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    returned: int = 0
    stranded: int = 0
    preempted: int = 0
    missed: int = 0
    """By trimtab's own log. The other counts are the ledger's."""


def run(plane: ControlPlane, objects: Sequence[Object], trial: Trial) -> Result:
    ledger = _bring_up(plane, objects, trial)
    disorder = _disorder(plane)
    result = Result(disorder, disorder)
    for _ in range(trial.cycles):
        log = _cycle(plane, trial, result)
        wait_for(ledger.at_rest, "the cluster to come to rest", 900)
        ledger.close_cycle()
        result.evictions.append(ledger.evicted - sum(result.evictions))
        result.missed += log.count("Landing missed")
        print(f"  cycle {len(result.evictions)}: {result.evictions[-1]} evicted", file=sys.stderr)
    result.after = _disorder(plane)
    result.returned, result.stranded, result.preempted = ledger.returned, ledger.stranded, ledger.preempted
    return result


def _bring_up(plane: ControlPlane, objects: Sequence[Object], trial: Trial) -> Ledger:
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


def _cycle(plane: ControlPlane, trial: Trial, result: Result) -> str:
    flags = [f"--policy-config-file={trial.policy}", f"--kubeconfig={plane.kubeconfig}", "--secure-port=0", "-v=4"]
    started = time.monotonic()
    if trial.peer:
        process = plane.run([trial.peer, *flags[:-1]])
    else:
        process = plane.trimtab("descheduler", *flags, *["--own-scheduler=default-scheduler"] * trial.own_scheduler)
    code, log = process.wait(3600), process.log()
    result.seconds.append(time.monotonic() - started)
    if trial.logs:
        with trial.logs.open("a") as logs:
            logs.write(log)
    if code:
        raise SystemExit(f"the descheduler ended with code {code}:\n{log[-3000:]}")
    return log


def _disorder(plane: ControlPlane) -> Disorder:
    return measure(fetch_cluster(plane.kubeconfig, None)[0])
