"""One act of the tour: a question for the room, and its answer."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from trimtab.analysis.simulation.record import Simulation
from trimtab.cluster.state import Cluster
from trimtab.descheduling.plan import Plan
from trimtab.scheduling.decision import Decision
from trimtab.sentinel.manifest import Manifest as Audit
from trimtab.web.scene import Scene

NOW = datetime(2026, 1, 2, 9, tzinfo=UTC)

Exhibit = Cluster | Decision | Plan | Simulation | Scene | Sequence[Audit]
"""A scene stands for its histories and its brake."""


class Act(NamedTuple):
    question: Scene  # for the room, over a map that does not give the answer away
    scene: Scene  # the answer in words, and what the page shows
    exhibits: Sequence[Exhibit]  # what the terminal shows


def act(asked: str, scene: Scene, exhibits: Sequence[Exhibit], before: Cluster | None = None) -> Act:
    question = Scene(scene.title, (before or scene.cluster).snapshot(), scene.engine, asked, now=NOW)
    return Act(question, scene, exhibits)
