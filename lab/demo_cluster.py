"""Plays the tour on the test control plane, with the real programs and with kubectl usable beside it."""

import argparse
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from lab import demo_drain, programs
from lab.controlplane import ControlPlane, Object, free_port, is_ready, key_of, wait_for
from trimtab.cli.commands.demo import pause
from trimtab.cli.render.demo import print_heading
from trimtab.web.tour import script
from trimtab.web.tour.acts import LIMITS


class Show:
    def __init__(self, plane: ControlPlane, step: bool) -> None:
        self._plane, self._step, self._acts = plane, step, 0
        self._cluster: list[str | Path] = ["--kubeconfig", plane.kubeconfig]
        config = script.scheduler_config() | {"leaderElection": {"leaderElect": False}}
        self._config = plane.write("scheduler", config)
        policy = plane.write("policy", script.policy())
        self._planning = [*self._cluster, "--scheduler-config", self._config, "--policy-config-file", policy]

    def play(self, only_drain: bool) -> None:
        plane = self._plane
        controllers = plane.start_controllers()
        plane.start_kubelets(ready_after=1, gone_after=1)
        plane.trimtab("scheduler", "--config", self._config, *self._cluster, "--secure-port=0")
        print(f"In another terminal:\n  {programs.find('kubectl')} --kubeconfig {plane.kubeconfig} get pods -o wide -w")
        self._act("A drain", "Stock kubectl empties a node that runs five services. One has a budget.")
        demo_drain.drain(plane, intercepted=False)
        self._act("The same drain, intercepted", "The interceptor has each eviction wait until it costs no service.")
        demo_drain.drain(plane, intercepted=True)
        if not only_drain:
            controllers.stop()  # or they would make pods of their own while the tour's are loaded
            self._tour()

    def _tour(self) -> None:
        plane = self._plane
        plane.load(script.opening())
        plane.start_controllers()
        self._act("Filters and weights", "The same pod, under two profiles that weigh free room differently.")
        for scheduler in (script.MAIN, script.PICKY):
            self._visit([script.checkout(scheduler)])
        self._act("Two schedulers", "The same six pods, spread by one profile and packed by the other.")
        plane.load(script.batch_pool())
        for scheduler in (script.MAIN, script.PACKER):
            self._visit(script.batch(scheduler))
        for node in script.batch_pool():
            plane.api.delete("Node", key_of(node))
        self._act("Preemption", "An urgent pod fits nowhere, so a lesser one makes way.")
        self._visit([script.payments()])
        self._act("Storage locality", f"A database whose volume has replicas on {' and '.join(script.REPLICAS)}.")
        self._visit(script.database())
        self._act("The cluster drifts", f"Nodes join, and {script.MAINTAINED} is tainted. Nothing moves by itself.")
        plane.load(script.new_nodes())
        self._print([programs.find("kubectl"), *self._cluster, "taint", "node", script.MAINTAINED, script.MAINTENANCE])
        self._act("The plan", "Where each pod would land, before anything is evicted.")
        self._trimtab("plan", *self._planning)
        self._act("Blind evictions", "A descheduler that evicts and hopes (--no-verify), and the sentinel's audit.")
        self._deschedule("--no-verify")
        self._act("Verified evictions", "The same policy, with each landing checked first.")
        self._deschedule()

    def _act(self, title: str, text: str) -> None:
        if self._step:
            pause()
        self._acts += 1
        print_heading(self._acts, title, text)

    def _visit(self, manifests: Iterable[Object]) -> None:
        """Lets some pods be scheduled, says where they went, and removes them again."""
        objects, api = list(manifests), self._plane.api
        self._plane.load(objects)
        keys = [key_of(each) for each in objects if each["kind"] == "Pod"]
        for key in keys:
            node = wait_for(lambda: (api.get("Pod", key) or {})["spec"].get("nodeName"), f"{key} to be bound")  # noqa: B023
            print(f"  {key} → {node}")
        for key in keys:
            api.delete("Pod", key)
        wait_for(lambda: all(map(is_ready, api.list("Pod"))), "every pod to be Ready")

    def _deschedule(self, *flags: str) -> None:
        port, state = free_port(), self._plane.folder / f"audits-{self._acts}.db"
        serving = ["--bind-address=127.0.0.1", f"--secure-port={port}"]
        process = self._plane.trimtab("descheduler", *self._planning, *serving, "--descheduling-interval=4s", *flags)
        cycles = "descheduler_loop_duration_seconds_count"

        def done() -> float:
            lines = (self._plane.scrape(port) or "").splitlines()
            return sum(float(line.split()[-1]) for line in lines if line.startswith(cycles))

        process.wait_until(lambda: done() >= 4, "four cycles", timeout=300)
        source = [f"--metrics-url=https://127.0.0.1:{port}", "--insecure-skip-tls-verify", f"--state={state}"]
        self._trimtab("sentinel", "audit", *source, f"--max-evictions-per-window={LIMITS.max_evictions_per_window}")
        process.stop()

    def _trimtab(self, *arguments: str | Path) -> None:
        self._print([sys.executable, "-m", "trimtab", *arguments])

    def _print(self, command: list[str | Path]) -> None:
        process = self._plane.run(command)
        process.wait()
        print(process.log(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--step", action="store_true", help="wait for Enter between scenes")
    parser.add_argument("--drain", action="store_true", help="only kubectl drain, without and with the interceptor")
    parser.add_argument("--stay", type=float, default=10, metavar="MINUTES", help="keep the cluster up afterwards")
    arguments = parser.parse_args()
    try:
        with ControlPlane() as plane:
            Show(plane, arguments.step).play(arguments.drain)
            print(f"The cluster stays up for {arguments.stay:g} minutes, or until Ctrl-C.", flush=True)
            time.sleep(60 * arguments.stay)
    except KeyboardInterrupt:
        print("\nStopped.")


if __name__ == "__main__":
    main()
