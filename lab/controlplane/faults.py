"""What can go wrong on a node, and the pod status in which a kubelet reports it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from lab.controlplane.api import Object


class Stuck(StrEnum):
    """Each value but the last is the reason for which a container waits."""

    CREATING = "ContainerCreating"
    PULLING = "ImagePullBackOff"
    CRASHING = "CrashLoopBackOff"
    UNREADY = "Unready"
    """It runs, and fails its readiness probe."""


@dataclass(frozen=True, eq=False)
class Fault:
    """It leaves the pods that are Ready already as they are."""

    hits: Callable[[Object], bool]
    stuck: Stuck | None = None
    start_seconds: float = 0
    exit_seconds: float = 0


def dead_node(*names: str) -> Fault:
    """The node stays Ready and starts nothing, as with a broken network plugin."""
    return Fault(lambda pod: pod["spec"]["nodeName"] in names, Stuck.CREATING)


def bad_image(image: str, how: Stuck = Stuck.PULLING) -> Fault:
    return Fault(lambda pod: any(each["image"] == image for each in pod["spec"]["containers"]), how)


def slow_starts(seconds: float, hits: Callable[[Object], bool] = lambda _: True) -> Fault:
    return Fault(hits, start_seconds=seconds)


def slow_exits(seconds: float, hits: Callable[[Object], bool] = lambda _: True) -> Fault:
    return Fault(hits, exit_seconds=seconds)


def status_of(pod: Object, stuck: Stuck | None) -> Object:
    """A strategic merge patch for the status of a pod that is stuck, or else Ready."""
    now, spec = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), pod["spec"]
    pending, inits = stuck in (Stuck.CREATING, Stuck.PULLING), spec.get("initContainers") or []
    initialized = not (inits and stuck is Stuck.CREATING)
    conditions = [
        _condition("PodReadyToStartContainers", stuck is not Stuck.CREATING, None),
        _condition("Initialized", initialized, "ContainersNotInitialized"),
        *(_condition(name, not stuck, "ContainersNotReady") for name in ("ContainersReady", "Ready")),
    ]
    since = {(old["type"], old["status"]): old.get("lastTransitionTime") for old in pod["status"].get("conditions", ())}
    for condition in conditions:
        condition["lastTransitionTime"] = since.get((condition["type"], condition["status"])) or now
    if initialized:
        before = [_container(each, None, now) if each.get("restartPolicy") else _completed(each, now) for each in inits]
        main = [_container(each, stuck, now) for each in spec["containers"]]
    else:
        waiting = {"state": {"waiting": {"reason": "PodInitializing"}}}
        before, main = ([_container(each, stuck, now) | waiting for each in of] for of in (inits, spec["containers"]))
    return {
        "phase": "Pending" if pending else "Running",
        "startTime": pod["status"].get("startTime") or now,
        "conditions": conditions,
        "initContainerStatuses": before,
        "containerStatuses": main,
    }


def _condition(name: str, holds: bool, why_not: str | None) -> Object:
    return {"type": name, "status": str(holds), "reason": None if holds else why_not}


def _container(container: Object, stuck: Stuck | None, now: str) -> Object:
    runs = stuck in (None, Stuck.UNREADY)
    crash = {"terminated": {"exitCode": 1, "reason": "Error", "startedAt": now, "finishedAt": now}}
    return {
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "ready": not stuck,
        "started": runs,
        "restartCount": int(stuck is Stuck.CRASHING),
        "state": {"running": {"startedAt": now}} if runs else {"waiting": {"reason": str(stuck)}},
        "lastState": crash if stuck is Stuck.CRASHING else {},
    }


def _completed(container: Object, now: str) -> Object:
    end = {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}
    return _container(container, None, now) | {"started": False, "state": {"terminated": end}}
