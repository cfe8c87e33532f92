"""Upstream's descheduler clears a tainted node of lone Deployments, without the interceptor and with it."""

import time
from contextlib import ExitStack
from pathlib import Path

from lab.autoscalers.scenario import MACHINES, ZONES, deployment, node
from lab.autoscalers.stage import Stage
from lab.controlplane import ControlPlane, is_ready
from lab.controlplane.interceptors import Interceptors

_LONE, _INTERVAL = 12, "1m"
_STRATEGY = "RemovePodsViolatingNodeTaints"
_POLICY = {
    "apiVersion": "descheduler/v1alpha2",
    "kind": "DeschedulerPolicy",
    "profiles": [
        {"name": "default", "pluginConfig": [{"name": _STRATEGY}], "plugins": {"deschedule": {"enabled": [_STRATEGY]}}}
    ],
}


def clear_node(plane: ControlPlane, program: Path, intercepted: bool, logs: Path) -> str:
    with Stage(plane, logs) as stage, ExitStack() as stack:
        lone = [deployment(f"app-{number}", 1, 100, 256) for number in range(_LONE)]
        stage.open([node("old", MACHINES[0], ZONES[0]), *lone])
        plane.load([node("new", MACHINES[0], ZONES[0])])
        plane.api.patch("Node", "old", {"spec": {"taints": [{"key": "example.com/retiring", "effect": "NoSchedule"}]}})
        tally = stage.tally
        stage.until(lambda: "new" in tally.nodes and is_ready(tally.nodes["new"]), "the new node")
        if intercepted:
            stage.programs += stack.enter_context(Interceptors(plane)).replicas
        tally.begin()
        flags = [f"--kubeconfig={plane.kubeconfig}", f"--policy-config-file={plane.write('policy', _POLICY)}"]
        flags += ["--bind-address=127.0.0.1", "--secure-port=0", f"--descheduling-interval={_INTERVAL}"]
        stage.programs.append(plane.run([program, *flags]))

        def is_clear() -> bool:
            nodes = [pod["spec"].get("nodeName") for pod in tally.pods.values()]
            return nodes == ["new"] * _LONE and tally.all_serve()

        stage.until(is_clear, "the node to be clear", 600)
        seconds = time.monotonic() - tally.began
        return f"{tally.started} pods moved in {seconds:.0f} s, {len(tally.outages.dark)} of {_LONE} went dark"
