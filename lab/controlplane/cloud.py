"""Stands in for a cloud's tools in `drain --batch`: it replaces each node that it is told of by its like."""

import shlex
import sys
from pathlib import Path

from lab.controlplane.api import Object
from lab.controlplane.plane import ControlPlane

_APPEND = "import sys; print(sys.argv[2], file=open(sys.argv[1], 'a'))"


class Cloud:
    def __init__(self, plane: ControlPlane, orders: Path) -> None:
        self._plane, self._orders = plane, orders
        orders.write_text("")
        self.flag = f"--on-empty={shlex.join([sys.executable, '-c', _APPEND, str(orders)])}"

    @property
    def orders(self) -> list[str]:
        """The nodes for which the command has run."""
        return self._orders.read_text().split("\n")[:-1]

    def add(self, like: str, name: str) -> None:
        found = filter(None, (self._plane.api.get(kind, like) for kind in ("Node", "CSINode")))
        self._plane.load([_like(each, name) for each in found])

    def act(self) -> None:
        """Call it often: nothing happens in between."""
        api = self._plane.api
        for name in self.orders:
            if old := api.get("Node", name):
                found = filter(None, (old, api.get("CSINode", name)))
                api.delete("Node", name)
                for pod in api.list("Pod", fields=f"spec.nodeName={name}"):
                    api.delete("Pod", "{namespace}/{name}".format_map(pod["metadata"]))
                self._plane.load([_like(each, f"{name}-new") for each in found])


def _like(old: Object, name: str) -> Object:
    labels, spec = old["metadata"].get("labels", {}) | {"kubernetes.io/hostname": name}, dict(old["spec"])
    if old["kind"] == "Node":
        spec = {"taints": [each for each in spec.get("taints", ()) if not each["key"].startswith("node.kubernetes.io")]}
    return old | {"metadata": {"name": name, "labels": labels}, "spec": spec}
