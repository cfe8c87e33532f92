"""Holds a cycle to the moves that a person has seen, since it plans afresh and the cluster may have changed."""

from dataclasses import replace

import msgspec

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.machine import Cycle
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.measures.nodes import ready_nodes, suitable, uncordoned
from trimtab.descheduling.plan import FORMAT_VERSION, Refusal
from trimtab.descheduling.plugin import EvictionContext, EvictionFilter
from trimtab.descheduling.policy.reading import Configured, Policy
from trimtab.errors import InputError
from trimtab.formats import json, limits, streams, yaml
from trimtab.live.logs import Log
from trimtab.objects.pod import Pod

NOT_REVIEWED = "NotReviewed"
_log = Log(__name__)


class SavedMove(msgspec.Struct, frozen=True):
    pod: str
    source: str = msgspec.field(name="from")
    to: str | None
    strategy: str
    profile: str
    workload: str = ""
    uid: str = ""
    outage: bool = False

    def outdated(self, cluster: Cluster) -> str | None:
        pod = cluster.pods.get(self.pod)
        if pod is None or pod.terminating or self.uid not in ("", pod.uid) or pod.node_name != self.source:
            return f"the pod is gone from {self.source}"
        if self.to is not None:
            row = cluster.columns.row_of.get(self.to)
            if row is None or not (ready_nodes(cluster) & uncordoned(cluster) & suitable(pod, cluster))[row]:
                return f"{self.to} does not take it any more"
        return None


class _Saved(msgspec.Struct):
    version: int
    moves: list[SavedMove]
    later: list[SavedMove] = []


class SavedPlan:
    """The output of `trimtab plan -o json`. The policy still supplies each move's goal and protections."""

    def __init__(self, path: str, policy: Policy) -> None:
        try:
            data = streams.read_bytes(path, limits.PLAN_BYTES)
            if json.is_json(data):
                saved = msgspec.json.decode(data, type=_Saved)
            else:
                (saved,) = msgspec.convert(yaml.parse(data), tuple[_Saved])
        except (InputError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"--plan: {path}: {error}; save one with trimtab plan -o json") from None
        if saved.version != FORMAT_VERSION:
            raise InputError(f"--plan: {path}: it has version {saved.version}, and this trimtab reads {FORMAT_VERSION}")
        self.moves = {move.pod: move for move in (*saved.moves, *saved.later)}
        enabled = {(p.name, each.plugin.name) for p in policy.profiles for each in (*p.deschedule, *p.balance)}
        for profile, strategy in sorted({(move.profile, move.strategy) for move in self.moves.values()} - enabled):
            raise InputError(
                f"--plan: {path} has moves of {strategy} in the profile {profile!r}, which the policy lacks; "
                "pass the --policy-config-file that it was made with"
            )

    def confine(self, request: Request) -> Request:
        only, policy = Configured(Reviewed, self.moves), request.policy
        policy = replace(policy, profiles=tuple(replace(each, filter=(only, *each.filter)) for each in policy.profiles))
        seen = frozenset(move.workload for move in self.moves.values() if move.outage)
        return replace(request, policy=policy, seen_outages=seen)

    def report(self, cycle: Cycle, cluster: Cluster, *, ended_early: bool) -> None:
        refusals = {skip.pod: skip.detail for skip in cycle.staying}
        for key in sorted(self.moves.keys() - {move.pod for move in cycle.moves.evicted}):
            move = self.moves[key]
            why = move.outdated(cluster) or refusals.get(key)
            if ended_early:
                _log.warning("Reviewed move was not made, since the cycle ended early", pod=key, to=move.to)
            else:
                why = why or "the policy does not want it moved any more"
                _log.warning("Reviewed move is out of date; skipped", pod=key, to=move.to, detail=why)


class Reviewed(EvictionFilter):
    args: dict[str, SavedMove]

    def filter(self, pod: Pod, context: EvictionContext) -> Refusal | None:
        move = self.args.get(pod.key)
        why = move.outdated(context.cluster) if move else "it is not in the reviewed plan"
        return Refusal(NOT_REVIEWED, why) if why else None
