"""Follows each eviction until its replacement is Ready, and matches the one to the other."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Self

from trimtab.descheduling.plan import Confidence, Move
from trimtab.descheduling.planner.candidate import Command
from trimtab.live.mirror import Mirror
from trimtab.objects.kinds import KubeObject
from trimtab.objects.pod import Pod


@dataclass(slots=True)
class Flight:
    """One eviction under way."""

    command: Command
    pod: Pod
    """As it was just before."""
    replacement: Pod | None = None
    gone: bool = False
    missed: bool = False

    @property
    def move(self) -> Move:
        return self.command.move

    @property
    def should_recover(self) -> bool:
        """Not so for a pod that was unhealthy already, or that is left Pending on purpose."""
        lands = self.move.to is not None or self.move.confidence == Confidence.UNVERIFIED
        return self.move.replaced and lands and self.pod.ready

    @property
    def recovered(self) -> bool:
        return self.replacement is not None and (self.replacement.ready or self.replacement.phase == "Succeeded")

    @property
    def settled(self) -> bool:
        if self.should_recover:
            return self.gone and self.recovered
        if not self.move.replaced:
            return self.gone
        placed = self.replacement is not None and (self.move.to is None or bool(self.replacement.node_name))
        return self.gone and placed

    def claims(self, pod: Pod) -> bool:
        """Whether a pod that has just been created takes this one's place."""
        owner = pod.controller
        if not self.move.replaced or self.replacement or not owner or owner.uid != self.move.owner_uid:
            return False
        return owner.kind != "StatefulSet" or pod.key == self.move.pod

    def update(self, uid: str, pod: Pod | None) -> None:
        if uid == self.move.uid:
            self.gone = pod is None or (pod.terminating and pod.finished)
        elif self.replacement and self.replacement.uid == uid and self.replacement.phase != "Succeeded":
            lost = pod is None or pod.terminating or pod.phase == "Failed"  # Its controller will make another.
            self.replacement = None if lost else pod


class Flights:
    """The evictions of one wave."""

    def __init__(self, mirror: Mirror) -> None:
        self.all: list[Flight] = []
        self._mirror = mirror
        self._changed = asyncio.Event()

    @contextmanager
    def following(self) -> Iterator[Self]:
        self._mirror.listeners.append(self._notice)
        try:
            yield self
        finally:
            self._mirror.listeners.remove(self._notice)

    def add(self, command: Command) -> Flight:
        """Call it before evicting: the replacement can be seen before the answer comes."""
        self.all.append(Flight(command, self._mirror.cluster.pods[command.move.pod]))
        return self.all[-1]

    async def wait(self, condition: Callable[[], bool], seconds: float) -> None:
        """Until the condition holds, or the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    self._changed.clear()
                    await self._changed.wait()

    def _notice(self, old: KubeObject | None, new: KubeObject | None) -> None:
        self._changed.set()
        if isinstance(new, Pod) and old is None:
            if flight := next((flight for flight in self.all if flight.claims(new)), None):
                flight.replacement = new
        elif isinstance(old, Pod):
            for flight in self.all:
                flight.update(old.uid, new if isinstance(new, Pod) else None)
