"""Reads the cluster and its eviction Events afresh for each audit. It needs only the right to list.

The descheduler's state ConfigMap, which takes a further right, is read only if it is named.
"""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from trimtab.cluster.loading import build_cluster, dump_warnings
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.state import State
from trimtab.descheduling.options import Usage
from trimtab.descheduling.policy.reading import Policy
from trimtab.kube.credentials import Credentials
from trimtab.objects.dump import read_dumps
from trimtab.objects.kinds import BUILT_IN_KINDS, Kind
from trimtab.sentinel.disruptions.actors import Statement
from trimtab.sentinel.observations import BrakeEvent, BrakeView, EvictionEvent
from trimtab.sentinel.sources.events import BRAKE_SET, EVENT, OF_DISRUPTIONS, EventDecoder, Held
from trimtab.sentinel.sources.samples import SourceError


class Snapshot(NamedTuple):
    cluster: Cluster
    events: Sequence[EvictionEvent] | None
    joined: Mapping[str, datetime]  # by node
    server_version: str | None = None
    notes: Sequence[str] = ()
    usage: Usage | None = None
    brake_event: BrakeEvent | None = None
    brake: BrakeView | None = None
    stored: State | None = None
    statements: Collection[Statement] = ()


def read_files(paths: Sequence[str], kinds: Collection[Kind]) -> Snapshot:
    decoder = EventDecoder(kinds)
    times: list[datetime] = []
    cluster = build_cluster(read_dumps(paths, decoder, on_snapshot=times.append))
    cluster.taken_at = max(times, default=None)
    if not (cluster.nodes or decoder.saw_events):
        raise SourceError(f"{', '.join(paths)}: there are neither Nodes nor Events in it")
    events = list(decoder.evictions.values()) if decoder.saw_events else None
    notes = [" ".join(warning.split()) for warning in dump_warnings(cluster)]
    return Snapshot(
        cluster, events, decoder.joined, None, notes, brake_event=decoder.brake, statements=decoder.statements
    )


def read_live(
    log_in: Callable[[], Credentials],
    kinds: Collection[Kind],
    policy: Policy | None,
    timeout: float,
    state_config_map: str | None = None,
    held: Held | None = None,
) -> Snapshot:
    from trimtab.kube.resources import Resource
    from trimtab.live.fetch import read_into
    from trimtab.live.moves.usage import read_usage
    from trimtab.live.quarantine import Intake
    from trimtab.live.state.reading import read_state
    from trimtab.sentinel.sources.connection import connect

    intake = Intake(decoder := EventDecoder(kinds, held))
    wanted = *OF_DISRUPTIONS, f"involvedObject.kind=ConfigMap,reason={BRAKE_SET}"
    events = [Resource(EVENT.name, EVENT.api_version, EVENT.plural, fields) for fields in wanted]

    async def fetch() -> Snapshot:
        async with await connect(log_in, timeout) as client:
            version = await client.server_version()
            resources = [*events, *map(Resource.of, [*BUILT_IN_KINDS.values(), *kinds])]
            withheld = await read_into(intake, client, resources)
            usage, problems = await read_usage(client, policy, datetime.now(UTC)) if policy else (None, [])
            brake, stored, notes = None, None, [*intake.warnings(), *withheld]
            if state_config_map:
                stored, remarks, _ = await read_state(client, state_config_map)
                halt, notes = stored.halt(intake.cluster, datetime.now(UTC)), [*notes, *remarks]
                brake = BrakeView(halt.reason, halt.workloads, halt.nodes, halt.detail) if halt else BrakeView()
        if problems:
            raise SourceError("; ".join(problems))
        evictions = list(decoder.evictions.values())
        return Snapshot(
            intake.cluster,
            evictions,
            decoder.joined,
            version,
            notes,
            usage,
            decoder.brake,
            brake,
            stored,
            decoder.statements,
        )

    return asyncio.run(fetch())
