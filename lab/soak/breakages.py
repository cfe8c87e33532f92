"""Breaks the kubelets in one way after another, and plays the operator who repairs them and runs `trimtab resume`."""

import itertools
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import NamedTuple

from lab.controlplane import ApiFailure, ControlPlane, Kubelets, Object, is_ready
from lab.controlplane.faults import Fault, Stuck, bad_image, dead_node, slow_exits, slow_starts
from lab.soak.manifests import GUARDED, RETIRING, SERVICE
from lab.soak.record import Record, is_leaving
from lab.soak.services import SOLO, app_of
from lab.soak.tally import Tally, say
from lab.soak.witness import Witness

POOL, NODE, IMAGE = "pools that started nothing", "nodes that started nothing", "images that never got Ready"
SLOW_STARTS, SLOW_EXITS = "spells of slow starts", "spells of slow exits"
LATE_CRASHES = "spells of late crashes"
FAULTS = (POOL, NODE, IMAGE, SLOW_STARTS, SLOW_EXITS, LATE_CRASHES)
RESUMED = "brakes released by trimtab resume"
_PAUSE_SECONDS = 10
_RESPONSE_SECONDS = 15  # More than a cycle, which must evict nothing under the brake.
_SPELL_SECONDS = 20
_CRASH_SECONDS = (3, 3, 9)  # After Ready: mostly while a replacement proves itself, and else once it has.


class _Breakage(NamedTuple):
    name: str
    seconds: float
    make: Callable[[], Fault]


class Breakages:
    """Each ends when its time is up, when the brake has stood for a while, or with the storm."""

    def __init__(self, plane: ControlPlane, witness: Witness, record: Record, tally: Tally, seed: int) -> None:
        self._plane, self._witness, self._record, self._tally = plane, witness, record, tally
        self._random = Random(f"breakages {seed}")
        self._turns = [
            _Breakage(NODE, 40, self._break_node),
            _Breakage(POOL, 90, self._break_pool),
            _Breakage(IMAGE, 40, self._break_image),
        ]
        slow = (SLOW_STARTS, slow_starts(6, _is_service)), (SLOW_EXITS, slow_exits(15, _is_service))
        self._spells = itertools.cycle([("", None), (LATE_CRASHES, None), *slow])
        self._broken: Fault | None = None
        self._slow: Fault | None = None
        self._due = self._spell_due = self._unbraked_at = 0.0

    def step(self, kubelets: Kubelets, storm_ends: float) -> None:
        now = time.monotonic()
        with self._witness.lock:
            braked, lost = self._record.braked, bool(self._record.services.lost)
        self._unbraked_at = self._unbraked_at if braked else now
        is_calm, responds = now >= storm_ends, now > self._unbraked_at + _RESPONSE_SECONDS
        if self._broken and (is_calm or responds or (now > self._due and not braked)):
            kubelets.repair(self._broken)
            self._broken, self._due = None, now + _PAUSE_SECONDS
        if braked and (is_calm or responds):
            self._resume()
        elif not (self._broken or braked or lost) and self._due < now < storm_ends - self._turns[0].seconds:
            with suppress(ConnectionError, ApiFailure):
                self._broken = kubelets.inject(self._turns[0].make())
                self._turns.append(turn := self._turns.pop(0))
                self._due = now + turn.seconds
                self._note(turn.name)
        if is_calm or now > self._spell_due:
            self._change_spell(kubelets, is_calm)

    def _change_spell(self, kubelets: Kubelets, is_calm: bool) -> None:
        if self._slow:
            kubelets.repair(self._slow)
        name, self._slow = ("", None) if is_calm else next(self._spells)
        self._spell_due = time.monotonic() + _SPELL_SECONDS
        kubelets.crashes_after = self._crashes_after if name == LATE_CRASHES else lambda _: None
        if name == LATE_CRASHES:
            with suppress(ConnectionError, ApiFailure):
                self._retire_solos(1)
        if self._slow:
            kubelets.inject(self._slow)
        if name:
            self._tally.count(name)

    def _crashes_after(self, pod: Object) -> float | None:
        """Not under a budget, whose status would lag, so that a broken one can only be trimtab's doing."""
        is_spared = not _is_service(pod) or pod["spec"].get("priorityClassName") == GUARDED
        return None if is_spared else self._random.choice(_CRASH_SECONDS)

    def _resume(self) -> None:
        """It fails while the API server is away, and is tried again."""
        if self._plane.trimtab("resume", f"--kubeconfig={self._plane.kubeconfig}").wait() == 0:
            self._witness.catch_up()
            self._note(RESUMED)

    def _break_pool(self) -> Fault:
        self._retire_solos(3)
        return Fault(_is_service, Stuck.CREATING)

    def _break_node(self) -> Fault:
        """The emptiest, which is where pods are sent."""
        self._retire_solos(1)
        self._witness.catch_up()
        with self._witness.lock:
            return dead_node(min(self._record.serving(SERVICE), key=lambda name: len(self._record.pods_on(name))))

    def _break_image(self) -> Fault:
        images = [pod["spec"]["containers"][0]["image"] for pod in self._retire_solos(1)]
        return bad_image(images[0] if images else "", self._random.choice((Stuck.PULLING, Stuck.CRASHING)))

    def _retire_solos(self, nodes: int) -> list[Object]:
        """Taints the nodes with the most solo services, so that there is something to lose. Gives those pods."""
        with self._witness.lock:
            residents = [pod for name in self._record.serving(SERVICE) for pod in self._record.pods_on(name)]
        solos = [pod for pod in residents if SOLO in app_of(pod) and is_ready(pod) and not is_leaving(pod)]
        chosen = dict(Counter(pod["spec"]["nodeName"] for pod in solos).most_common(nodes))
        for name in chosen:
            self._plane.api.patch("Node", name, {"spec": {"taints": [RETIRING]}})
        return [pod for pod in solos if pod["spec"]["nodeName"] in chosen]

    def _note(self, what: str) -> None:
        self._tally.count(what)
        say(f"{what}: {self._tally.counts[what]}")


def _is_service(pod: Object) -> bool:
    return bool(pod["spec"]["nodeSelector"]["pool"] == SERVICE)
