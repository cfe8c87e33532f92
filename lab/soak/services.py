"""Judges what moves do to services: lost availability, surges cut short, and pods left gated, released or doubled."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta

from lab.controlplane import Object, is_ready, key_of
from lab.soak.tally import Tally

AVAILABLE, EARLY = "at most two services lost", "no surge takes a service down"
GATED, RELEASED, WHOLE = "no pod stays gated", "no pod stays released", "no workload stays doubled or short"
ONE_OUTAGE = "one outage at a time"
MOST_LOST = 2
_UNDER_WAY = timedelta(seconds=10)  # Half the recovery timeout, which begins a little before the eviction.
SOLO = "solo-"
"""Begins the name of each service of one replica. These are never scaled, rolled out or deleted."""
EXPENDABLE = f"{SOLO}expendable-"
"""Those that cannot surge, and whose outages the policy accepts."""
PAIR = "pair-"
"""Of two replicas, and as steady."""


class Services:
    """A solo service is lost if the Eviction API took its Ready pod, and a kubelet cannot start the next."""

    def __init__(self, tally: Tally) -> None:
        self.lost: set[str] = set()
        self.most_lost = 0
        self._tally = tally
        self._dark: dict[str, datetime] = {}  # since their eviction
        self._replaced: set[str] = set()  # those whose released pod has had a Ready one beside it

    def take(self, old: Object, pod: Object) -> None:
        """For each change to a pod that is not leaving."""
        app = app_of(pod)
        if is_released(pod) != is_released(old):
            self._tally.count("pods released" if is_released(pod) else "released pods given back")
        if is_released(pod) and not is_released(old):
            self._replaced.discard(app)
        if is_gated(old) and not is_gated(pod):
            self._tally.count("gates lifted")
        if is_ready(pod) and not is_ready(old):
            self._dark.pop(app, None)
            self.lost.discard(app)
            if SOLO in app:
                self._replaced.add(app)
        elif app in self._dark.keys() - self.lost and _is_stuck(pod):
            self.lost.add(app)
            self.most_lost = max(self.most_lost, len(self.lost))
            if len(self.lost) > MOST_LOST:
                self._tally.violate(AVAILABLE, f"evictions left {', '.join(sorted(self.lost))} with no Ready pod")

    def take_eviction(self, pod: Object, staying: Iterable[Object]) -> None:
        app = app_of(pod)
        if is_released(pod):
            self._tally.count("released pods evicted")
        if SOLO not in app or not is_ready(pod) or any(app_of(each) == app and is_ready(each) for each in staying):
            return
        evicted = next(each for each in pod["status"]["conditions"] if each["type"] == "DisruptionTarget")
        now = datetime.fromisoformat(evicted["lastTransitionTime"])
        if others := [other for other, since in self._dark.items() if now < since + _UNDER_WAY]:
            self._tally.violate(ONE_OUTAGE, f"{key_of(pod)} was evicted while {others[0]} awaited its replacement")
        self._dark[app] = now
        if is_released(pod) and app not in self._replaced:
            self._tally.violate(EARLY, f"{key_of(pod)} was evicted before its replacement was Ready")


def unsettled(pods: Iterable[Object], wanted: Mapping[str, int]) -> Iterator[tuple[str, str, str]]:
    """What must come right in a calm, each as a rule, a pod or an app, and its state.

    `pods` are those that are not leaving, and `wanted` has each app's replicas.
    """
    running, ready = Counter[str](), Counter[str]()
    for pod in pods:
        running[app_of(pod)] += 1
        ready[app_of(pod)] += is_ready(pod)
        if is_gated(pod):
            yield GATED, key_of(pod), "is gated"
        if is_released(pod):
            yield RELEASED, key_of(pod), "is released"
    for app, replicas in wanted.items():
        if not running[app] == ready[app] == replicas:
            yield WHOLE, app, f"wants {replicas} pods and has {running[app]}, of which {ready[app]} are Ready"


def app_of(obj: Object) -> str:
    return f"{obj['metadata']['namespace']}/{obj['metadata'].get('labels', {}).get('app', '')}"


def is_gated(pod: Object) -> bool:
    return bool(pod["spec"].get("schedulingGates"))


def is_released(pod: Object) -> bool:
    return "trimtab.io/released" in pod["metadata"].get("annotations", ())


def _is_stuck(pod: Object) -> bool:
    return any("waiting" in each["state"] for each in pod["status"].get("containerStatuses", ()))
