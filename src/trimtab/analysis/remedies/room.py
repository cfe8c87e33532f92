"""Moves as a remedy: what MakeRoom would do for one pod."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from trimtab.analysis.remedies.changes import Change
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.preview import preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Move
from trimtab.descheduling.policy.reading import parse_policy
from trimtab.objects.meta import labels_of
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine

_CHOSEN = {"trimtab.io/explained": "true"}  # MakeRoom picks its Pending pods by label


@dataclass(frozen=True)
class MakeRoom(Change):
    moves: tuple[Move, ...]
    topic = "moves"

    @property
    def cost(self) -> float:
        return 1 + sum(2 if move.outage else 0.25 for move in self.moves)

    def applied(self, pod: Pod, cluster: Cluster) -> Pod:
        for move in self.moves:
            if move.to:
                cluster.put(cluster.pods[move.pod].changed(node_name=move.to))
        return pod

    def to_document(self) -> dict[str, Any]:
        return {"kind": "moves", "moves": [move.to_document() for move in self.moves]}

    def __str__(self) -> str:
        outage = " (an outage, so it takes --allow-outage)"
        moves = (f"{move.pod} to {move.to}{outage if move.outage else ''}" for move in self.moves)
        return f"make room on {self.moves[0].source} by moving {', '.join(moves)}, as the MakeRoom strategy would"


def room_for(pod: Pod, cluster: Cluster, engine: Engine, now: datetime) -> MakeRoom | None:
    """The moves pass every check of a plan, budgets and protections included."""
    profile = {
        "name": "explain",
        "pluginConfig": [{"name": "MakeRoom", "args": {"labelSelector": {"matchLabels": _CHOSEN}}}],
        "plugins": {"balance": {"enabled": ["MakeRoom"]}},
    }
    policy = parse_policy({"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile]})
    with cluster.trial():
        cluster.put(pod.changed(labels=labels_of({**pod.labels, **_CHOSEN})))
        requests = (Request(policy, engine, PlanOptions(allow_outage=each)) for each in (None, True))
        moves = next(filter(None, (preview(each, cluster, now, first_round=True).moves for each in requests)), ())
    return MakeRoom(moves) if moves and all(move.to for move in moves) else None
