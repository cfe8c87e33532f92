"""Measures the memory and CPU time of each component, as the chart runs it, while a drifted cluster is rebalanced."""

import argparse
import time

import psutil

from lab import programs
from lab.chart.helm import COMPONENTS, Helm
from lab.chart.pods import LocalPod
from lab.controlplane import ControlPlane, Object
from lab.generate import generate

_VALUES: Object = {
    "dryRun": False,
    "deschedulingInterval": "1m",
    "scheduler": {"enabled": True, "config": {"profiles": [{"schedulerName": "default-scheduler"}]}},
    "sentinel": {"enabled": True, "schedule": "* * * * *"},
    "ui": {"enabled": True},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=120, help="how long to go on once all have started")
    options = parser.parse_args()
    with ControlPlane() as plane:
        plane.load(generate(options.nodes).objects())
        print(f"{options.nodes} nodes, {len(plane.api.list('Pod'))} pods")
        Helm(programs.find("helm"), plane.kubeconfig).install(_VALUES)
        plane.start_controllers(["replicaset", "statefulset", "disruption"])
        plane.start_kubelets(ready_after=1, gone_after=2)
        pods: dict[str, LocalPod] = {}
        for component in COMPONENTS:
            pods[component] = LocalPod(plane, component, pods)
            pods[component].wait_until_ready()
        _plan_on_the_page(pods["ui"])
        time.sleep(options.seconds)
        print(f"{len(plane.api.list('Event', fields='reportingComponent=trimtab.descheduler'))} descheduler Events")
        _report(pods)


def _plan_on_the_page(page: LocalPod) -> None:
    status, text = page.ask("/api/scenes/0/plan", page.bearer(), body="{}")
    if status != 200:
        raise RuntimeError(f"the page answered {status}: {text}")


def _report(pods: dict[str, LocalPod]) -> None:
    print("| Component | Peak memory, MiB | CPU seconds | In seconds | Mean millicores |\n|---|---|---|---|---|")
    for component, pod in pods.items():
        process = psutil.Process(pod.process.pid)
        cpu, age = sum(process.cpu_times()[:2]), time.time() - process.create_time()
        print(f"| {component} | {_peak_kib(process.pid) / 1024:.0f} | {cpu:.1f} | {age:.0f} | {1000 * cpu / age:.0f} |")


def _peak_kib(pid: int) -> int:
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))


if __name__ == "__main__":
    main()
