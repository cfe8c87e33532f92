"""A scene's slow work: plans and simulations, one at a time, in a thread, on a copy of the cluster."""

import asyncio
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import msgspec

from trimtab.analysis.report.survey import Survey
from trimtab.analysis.simulation.cycles import simulate
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.preview import preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.cycle.state import State
from trimtab.descheduling.options import Usage
from trimtab.descheduling.policy.reading import Policy
from trimtab.descheduling.price_list import PriceList
from trimtab.errors import InputError, TrimtabError
from trimtab.live.lifecycle import in_thread
from trimtab.live.moves.usage import read_usage
from trimtab.live.state.reading import Reading
from trimtab.scheduling.engine import Engine
from trimtab.web.documents.plans import plan_document
from trimtab.web.scene import Scene
from trimtab.web.tuning import Edits, Tuned

_KEPT = 6  # answers, so that a reload or a slider moved back costs nothing
_FRESH_SECONDS = 30  # pods age, so an answer runs out even if the cluster stays as it is

Wanted = Callable[[], bool]
"""Whether the browser still waits. It hangs up when a slider moves on."""


class Abandoned(TrimtabError):
    """Nobody waits for the answer any more."""


def _checkpoint(wanted: Wanted) -> Callable[..., None]:
    """A progress callback that ends the work once nobody waits for it."""

    def check(*_: object) -> None:
        if not wanted():
            raise Abandoned("the request was withdrawn")

    return check


class Worker:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.sliders = Tuned(scene.engine, scene.policy).sliders()
        self._turn = asyncio.Lock()
        self._copy: tuple[int, Cluster] | None = None
        self._answers: dict[Hashable, bytes] = {}

    @property
    def revision(self) -> int:
        """Rises whenever the cluster changes. The trials of explanations do not count."""
        return self.scene.following.changes if self.scene.following else 0

    @property
    def edition(self) -> str:
        """Answers hold for as long as this stays the same."""
        return f"{self.revision}/{self.scene.time().timestamp() // _FRESH_SECONDS:.0f}"

    def tuned(self, edits: Edits) -> Tuned:
        scene = self.scene
        named = {pod.scheduler_name for pod in scene.cluster.pods.values()} if scene.engine.assumed else set()
        return Tuned(scene.engine, scene.policy, sorted(named & scene.options.own_schedulers)).edited(edits)

    async def plan(self, edits: Edits, wanted: Wanted) -> bytes:
        engine, policy = self._with_policy(edits)
        usage, problems = await self._usage(policy)
        stored, notes, _ = await self.scene.following.look_at_the_brake() if self.scene.following else Reading(State())

        def work(cluster: Cluster) -> dict[str, Any]:
            now = self.scene.time()
            plan = preview(
                Request(policy, engine, self.scene.options, stored, usage), cluster, now, _checkpoint(wanted)
            )
            plan = replace(plan, warnings=(*problems, *plan.warnings), notes=(*notes, *plan.notes))
            return plan_document(plan, cluster, engine, now)

        return await self._answer(("plan", frozenset(edits.items()), repr(usage)), work, wanted)

    async def simulation(self, edits: Edits, cycles: int, wanted: Wanted) -> bytes:
        if self.scene.simulation is not None:
            return msgspec.json.encode(self.scene.simulation)
        engine, policy = self._with_policy(edits)

        def work(cluster: Cluster) -> dict[str, Any]:
            now, options = self.scene.time(), self.scene.options
            result = simulate(cluster, policy, engine, now, cycles, options, progress=_checkpoint(wanted))
            return result.to_document() | {"time": now}

        return await self._answer(("simulation", frozenset(edits.items()), cycles), work, wanted)

    async def report(self, wanted: Wanted) -> bytes:
        scene = self.scene

        def work(cluster: Cluster) -> dict[str, Any]:
            now, prices = scene.time(), scene.options.prices or PriceList()
            return Survey(cluster, scene.engine, now, prices, _checkpoint(wanted)).report().to_document() | {
                "time": now
            }

        return await self._answer("report", work, wanted)

    def _with_policy(self, edits: Edits) -> tuple[Engine, Policy]:
        engine, policy, _ = self.tuned(edits)
        if policy is None:
            raise InputError("this scene has no policy")
        return engine, policy

    async def _usage(self, policy: Policy) -> tuple[Usage, list[str]]:
        following = self.scene.following
        return await read_usage(following.client, policy, self.scene.time()) if following else (Usage(), [])

    async def _answer(self, question: Hashable, work: Callable[[Cluster], Any], wanted: Wanted) -> bytes:
        if known := self._answers.get((self.edition, question)):
            return known
        async with self._turn:
            _checkpoint(wanted)()
            edition, cluster = self.edition, await self._private_copy()
            if (edition, question) not in self._answers:
                self._answers[edition, question] = await in_thread(lambda: msgspec.json.encode(work(cluster)))
                if len(self._answers) > _KEPT:
                    del self._answers[next(iter(self._answers))]
            return self._answers[edition, question]

    async def _private_copy(self) -> Cluster:
        if self._copy is None or self._copy[0] != self.revision:
            self._copy = None  # let the old one go before the new one is built
            revision, objects = self.revision, self.scene.cluster.objects()
            self._copy = revision, await in_thread(lambda: Cluster(objects))
        return self._copy[1]
