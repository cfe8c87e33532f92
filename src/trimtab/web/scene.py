"""What the page shows. `trimtab ui` has one scene, and the tour has several."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.policy.reading import Policy
from trimtab.scheduling.engine import Engine

if TYPE_CHECKING:
    from trimtab.sentinel.manifest import Manifest
    from trimtab.web.following import Following

View = Literal["plan", "explain", "simulation", "report", "sentinel", "vote"]


class Happening(NamedTuple):
    """One step of a cycle that was played."""

    clock: str
    app: str
    text: str
    ready: int | None
    """How many Ready pods the app has after it."""
    tone: str


@dataclass(frozen=True)
class Scene:
    title: str
    cluster: Cluster
    engine: Engine
    text: str = ""
    policy: Policy | None = None
    """Without one there is a map, and no plan."""
    now: datetime | None = None
    """None reads the clock."""
    options: PlanOptions = field(default_factory=PlanOptions)
    explain: str | None = None
    """The pod that the page explains first."""
    compared: Mapping[str, str] = field(default_factory=dict)
    """Pods by caption, whose scores stand side by side above that explanation."""
    node: str | None = None
    """The node whose pods are listed first."""
    marked: Sequence[str] = ()
    """Pods that the map picks out, in a scene with no plan."""
    audits: "Sequence[Manifest]" = ()
    archive: Path | None = None
    """Read afresh for each visit, in place of `audits`."""
    simulation: Mapping[str, Any] | None = None
    """The JSON of `trimtab simulate`. Without it, the page simulates the policy when asked."""
    report: Mapping[str, Any] | None = None
    """The JSON of `trimtab report`. Without it, the page makes one when asked, if `reports` is set."""
    reports: bool = False
    view: View | None = None
    """The view that opens first; by default the most specific one that the scene has."""
    alone: bool = False
    """The first view is the only one."""
    warnings: Sequence[str] = ()
    following: "Following | None" = None
    """Set if `cluster` mirrors a live one."""
    brake: str | None = None
    """What a report says of a brake that was set. A live page asks `following`."""
    histories: Mapping[str, Sequence[Happening]] = field(default_factory=dict)
    """By title. Listed beside the map, in a scene with no plan."""

    def time(self) -> datetime:
        return self.now or datetime.now(UTC)

    @property
    def first_view(self) -> View:
        if self.view:
            return self.view
        if self.audits:
            return "sentinel"
        if self.simulation:
            return "simulation"
        return "explain" if self.explain else "plan"

    @property
    def views(self) -> list[View]:
        if self.alone:
            return [self.first_view]
        offered: dict[View, object] = {
            "plan": True,
            "explain": True,
            "simulation": self.policy or self.simulation,
            "report": self.reports or self.report,
            "sentinel": self.audits or self.archive,
        }
        return [view for view, present in offered.items() if present]


def scene_document(scene: Scene) -> dict[str, Any]:
    hosts = Counter(name.partition(".")[0] for name in scene.cluster.nodes)
    return {
        "title": scene.title,
        "text": scene.text,
        "view": scene.first_view,
        "views": scene.views,
        "explain": scene.explain,
        "marked": list(scene.marked),
        "compared": list(scene.compared.items()),
        "node": scene.node,
        "histories": [(title, [each._asdict() for each in steps]) for title, steps in scene.histories.items()],
        "plans": scene.policy is not None,
        "simulated": scene.simulation is not None,
        "live": scene.following is not None,
        "kubernetes": str(scene.engine.version),
        "namesakes": [host for host, nodes in hosts.items() if nodes > 1],  # only their domains tell them apart
        "brake": scene.following.brake if scene.following else scene.brake,
        "warnings": list(scene.warnings),
    }
