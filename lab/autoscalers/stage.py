"""A control plane with what the scenario needs running on it, and a tally that follows it."""

import shutil
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from lab.autoscalers.scenario import START_SECONDS
from lab.autoscalers.tally import Tally
from lab.controlplane import ApiFailure, ControlPlane, Object, Process, is_ready, key_of, wait_for

_HOSTNAME = "kubernetes.io/hostname"


class VoidRun(Exception):
    pass


def light_plane() -> ControlPlane:
    """Runs are long and mostly idle, and an idle plane spends most of its time on bookmarks."""
    return ControlPlane(etcd_flags=["--experimental-watch-progress-notify-interval=2s"])


class Stage:
    """Leaving it saves the programs' output in `logs`, and empties the plane."""

    def __init__(self, plane: ControlPlane, logs: Path | None = None) -> None:
        self.plane, self.tally, self._logs = plane, Tally(), logs
        self.programs: list[Process] = []
        """A run in which one of these ends is void."""
        self._lock = threading.Lock()
        self._watches: list[threading.Thread] = []
        self._over = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._over = True
        if self._logs:
            self._logs.mkdir(parents=True, exist_ok=True)
            for program in self.programs:
                shutil.copy(program.log_file, self._logs)
        self.plane.reset()

    def open(self, objects: Iterable[Object]) -> None:
        objects = list(objects)
        self.plane.load(objects)
        for claim in (each for each in objects if each["kind"] == "NodeClaim"):
            self.plane.api.patch("NodeClaim", key_of(claim), {"status": claim["status"]}, "status")
        self._watch("Pod", self.tally.notice_pod)
        self._watch("Node", self._notice_node)
        self.programs.append(self.plane.start_controllers(["deployment", "replicaset", "podgc"]))
        self.programs.append(self.plane.start_scheduler())
        self.plane.start_kubelets(ready_after=START_SECONDS)
        self.until_serving(sum(each["spec"]["replicas"] for each in objects if each["kind"] == "Deployment"))

    def until(self, condition: Callable[[], object], what: str, timeout: float = 300) -> None:
        def holds() -> object:
            for program in self.programs:
                if not program.running:
                    raise VoidRun(f"{program.log_file.stem} ended:\n{program.log()[-3000:]}")
            if not all(watch.is_alive() for watch in self._watches):
                raise VoidRun("a watch ended, so the counts would be wrong")
            with self._lock:
                return condition()

        wait_for(holds, what, timeout)

    def until_serving(self, pods: int) -> None:
        self.until(lambda: sum(map(is_ready, self.tally.pods.values())) >= pods, f"{pods} pods to be Ready")

    def until_settled(self, quiet: float, timeout: float) -> bool:
        with suppress(TimeoutError):
            self.until(lambda: time.monotonic() > self.tally.changed + quiet and self.tally.is_idle(), "rest", timeout)
            return True
        return False

    def _watch(self, kind: str, notice: Callable[[str, Object], None]) -> None:
        def follow() -> None:
            with suppress(ConnectionError, ApiFailure):
                for change, obj in self.plane.api.watch(kind, seconds=86400):
                    if self._over:
                        return
                    with self._lock:
                        notice(change, obj)

        self._watches.append(threading.Thread(target=follow, daemon=True))
        self._watches[-1].start()

    def _notice_node(self, change: str, node: Object) -> None:
        """Also does for a new node what its kubelet would."""
        self.tally.notice_node(change, node)
        name = key_of(node)
        if change == "ADDED" and _HOSTNAME not in node["metadata"]["labels"]:
            self.plane.api.patch("Node", name, {"metadata": {"labels": {_HOSTNAME: name}}})
        if change == "ADDED" and not is_ready(node):
            self.plane.api.patch(
                "Node", name, {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}, "status"
            )
