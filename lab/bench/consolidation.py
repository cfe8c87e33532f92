"""A steered consolidation of a recorded cluster, under the stock kube-scheduler: does it end as planned, and rest?"""

import re
from pathlib import Path

from lab.bench.measure import say
from lab.bench.packing import POLICY
from lab.bench.planning import NOW
from lab.controlplane import ControlPlane, free_port, is_ready, read_objects, wait_for
from lab.controlplane.webhook import register_steering
from trimtab.descheduling.cycle.preview import preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.measures.price import spending
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.policy.reading import load_policy
from trimtab.live.fetch import fetch_cluster
from trimtab.scheduling.engine import Engine

_LIMIT = 900  # seconds


def run_live(dump: Path) -> None:
    with ControlPlane() as plane:
        plane.load(read_objects(dump))
        plane.start_controllers(["replicaset", "statefulset", "disruption"])
        plane.start_scheduler()
        plane.start_kubelets()
        wait_for(lambda: all(map(is_ready, plane.api.list("Pod"))), "every pod to be Ready")
        cluster, _ = fetch_cluster(plane.kubeconfig, None)
        options = PlanOptions(steer=True, allow_outage=True)
        plan = preview(Request(load_policy(str(POLICY)), Engine(), options), cluster, NOW)
        assert plan.freed
        say("planned", f"{plan.freed.before:,.0f} to {plan.freed.after:,.0f} in {len(plan.all_moves)} moves")
        port = free_port()
        flags = [*register_steering(plane, port), f"--kubeconfig={plane.kubeconfig}", f"--policy-config-file={POLICY}"]
        flags.append("--allow-outage")
        for label in ("first cycle", "second cycle"):
            process = plane.trimtab("descheduler", *flags, "--bind-address=127.0.0.1", f"--secure-port={port}")
            if process.wait(_LIMIT):
                raise RuntimeError(process.log()[-4000:])
            cluster, _ = fetch_cluster(plane.kubeconfig, None)
            (moves,) = re.findall(r"totalEvicted=(\d+)", process.log())
            say(label, f"{spending(cluster).price:,.0f} in {moves} moves, {len(cluster.waiting)} pods Pending")
