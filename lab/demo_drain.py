"""The same stock `kubectl drain`, without the interceptor and with it."""

import time
from collections import Counter

from lab.controlplane import ControlPlane, Object, is_ready, wait_for
from lab.controlplane.interceptors import Interceptors
from trimtab.testing import node, workload
from trimtab.web.tour import script

_NAMESPACE, _NODE = "shop", "retiring"
_REPLICAS = {"cart": 1, "login": 1, "search": 1, "web": 3, "db": 3}
_SHOWN_LINES = 6


def drain(plane: ControlPlane, *, intercepted: bool) -> None:
    """The controllers, the tour's scheduler and the kubelets are running. It leaves nothing behind."""
    _open_shop(plane)
    if intercepted:
        with Interceptors(plane):
            _run(plane, "2m")
            wait_for(lambda: len(_events(plane)) >= sum(_REPLICAS.values()), "the Events")
        print("\n".join(f"  {each['reason']:<18}{each['message']}" for each in _events(plane)), flush=True)
    else:
        _run(plane, "12s")
    for kind in ("Deployment", "StatefulSet", "ReplicaSet", "PodDisruptionBudget", "Pod", "Event"):
        plane.api.raw("DELETE", plane.api.path(kind, f"{_NAMESPACE}/").rstrip("/"))
    wait_for(lambda: not plane.api.list("Pod", _NAMESPACE), "the shop to close")
    for name in (_NODE, "fresh"):
        plane.api.delete("Node", name)


def _open_shop(plane: ControlPlane) -> None:
    pool = {"pool": _NAMESPACE}
    fields: Object = {"namespace": _NAMESPACE, "nodeSelector": pool, "schedulerName": script.MAIN}
    owners = (
        workload(name, [None] * n, kind="StatefulSet" if name == "db" else "Deployment", **fields)[0]
        for name, n in _REPLICAS.items()
    )
    budget = {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "login", "namespace": _NAMESPACE},
        "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "login"}}},
    }
    plane.load([node(_NODE, labels=pool), *owners, budget])
    wait_for(lambda: _ready(plane) == _REPLICAS, "the shop to open")
    plane.load([node("fresh", labels=pool)])


def _run(plane: ControlPlane, timeout: str) -> None:
    words = "drain", _NODE, f"--timeout={timeout}"
    print(f"$ kubectl {' '.join(words)}", flush=True)
    kubectl, fewest = (
        plane.run([plane.program("kubectl"), f"--kubeconfig={plane.kubeconfig}", *words]),
        Counter(_REPLICAS),
    )
    while kubectl.running:
        fewest &= _ready(plane)
        time.sleep(0.1)
    refusals = dict.fromkeys(line for line in kubectl.log().splitlines() if line.startswith("error when"))
    print("\n".join(list(refusals)[:_SHOWN_LINES]))
    print("The node is empty." if kubectl.wait() == 0 else f"kubectl gave up after {timeout}.")
    print("Fewest Ready pods:", ", ".join(f"{name} {fewest[name]} of {n}" for name, n in _REPLICAS.items()), flush=True)


def _ready(plane: ControlPlane) -> Counter[str]:
    pods = (each for each in plane.api.list("Pod", _NAMESPACE) if "deletionTimestamp" not in each["metadata"])
    return Counter(each["metadata"]["labels"]["app"] for each in pods if is_ready(each))


def _events(plane: ControlPlane) -> list[Object]:
    return plane.api.list("Event", _NAMESPACE, fields="reportingComponent=trimtab.interceptor")
