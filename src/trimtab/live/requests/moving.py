"""Moves one pod."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from trimtab.analysis.drain.check import cautions
from trimtab.analysis.drain.policies import Chosen, Consent, move_policy
from trimtab.analysis.selection import node_named, pod_named
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.preview import preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.plan import Move, Plan, Skip
from trimtab.descheduling.plugin import EvictionContext
from trimtab.errors import TrimtabError
from trimtab.live.requests.session import Connection
from trimtab.objects.pod import Pod


async def check_live(connection: Connection, key: str, to: str | None, consent: Consent) -> tuple[Chosen, Plan]:
    """Gives a plan with the one move, or raises with the reason why there is none."""

    def assess(request: Request, cluster: Cluster, now: datetime) -> tuple[Chosen, Plan]:
        pod = pod_named(key, cluster)
        chosen = Chosen(pod.key, pod.uid, "" if to is None else node_named(to, cluster))
        if why := _pointless(pod, chosen.to):
            raise TrimtabError(f"{key} {why}")
        plan = preview(replace(request, policy=move_policy(chosen, consent)), cluster, now)
        warnings = cautions(plan.moves, EvictionContext(cluster, now, request.options))
        return chosen, replace(plan, warnings=(*plan.warnings, *warnings))

    async with connection.connected() as session:
        chosen, plan = await session.look(
            assess, lambda result: () if result[1].moves else {each.workload for each in result[1].skipped}
        )
    if not plan.moves:
        raise _refused(key, plan.skipped, plan.notes[0])
    return chosen, plan


async def move_pod(connection: Connection, chosen: Chosen, consent: Consent, agreed: Move) -> Pod:
    """Gives the replacement."""
    async with connection.connected() as session:
        run = await session.cycle(move_policy(chosen, consent), float("inf"), [agreed])
        new = next(iter(session.narrator.replacements.values()), None)
    if not run.moves.evicted:
        raise _refused(chosen.pod, run.staying, "it has gone by itself")
    if new is None or not new.node_name:
        raise TrimtabError(f"{chosen.pod} was evicted, and no replacement was seen to get a node")
    if new.node_name == agreed.source or chosen.to not in ("", new.node_name):
        raise TrimtabError(f"the replacement, {new.key}, landed on {new.node_name}, where {agreed.to} was expected")
    return new


def _pointless(pod: Pod, to: str) -> str | None:
    if not pod.node_name:
        return "has no node yet; trimtab explain tells why"
    if pod.finished or pod.terminating:
        return "has ended, or is already leaving"
    return f"is already on {to}" if pod.node_name == to else None


def _refused(key: str, skips: Sequence[Skip], otherwise: str) -> TrimtabError:
    return TrimtabError(f"{key} stays: {f'{skips[0].detail} ({skips[0].code})' if skips else otherwise}")
