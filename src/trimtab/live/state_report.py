"""On SIGUSR2, logs a digest of what the process believes, so that two replicas or a fresh list can be compared."""

import asyncio
import signal
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from hashlib import sha256
from typing import Any

import msgspec

from trimtab.cluster.state import Cluster
from trimtab.live.lifecycle import background, in_thread
from trimtab.live.logs import Log

_log = Log(__name__)


def digests(cluster: Cluster) -> dict[str, str]:
    """A count and a hash for each kind, and for the totals that are kept up change by change. Order has no effect."""
    return _digest_all(_parts(cluster))


@asynccontextmanager
async def reporting_state(cluster: Cluster) -> AsyncIterator[None]:
    loop, asked = asyncio.get_running_loop(), asyncio.Event()

    async def report() -> None:
        while await asked.wait():
            asked.clear()
            await _report(_parts(cluster))

    loop.add_signal_handler(signal.SIGUSR2, asked.set)
    try:
        async with background(report()):
            yield
    finally:
        loop.remove_signal_handler(signal.SIGUSR2)


async def _report(parts: Mapping[str, list[object]]) -> None:
    """In a thread, or a large cluster would hold up the renewal of the Lease."""
    fields: dict[str, Any] = await in_thread(lambda: _digest_all(parts))
    _log.info("State", **fields)


def _parts(cluster: Cluster) -> dict[str, list[object]]:
    parts: defaultdict[str, list[object]] = defaultdict(list)
    for each in cluster.objects():
        parts[each.kind].append(each)
    columns = cluster.columns
    for name, amounts in (("requested", columns.requested), ("allocatable", columns.allocatable)):
        for resource in amounts.resources():
            column = amounts[resource]
            parts[name] += [(columns.names[row], resource, int(column[row])) for row in column.nonzero()[0]]
    parts["waiting"] += cluster.waiting
    parts["nominated"] += [(node, key) for node, pods in cluster.nominated.items() for key in pods]
    return parts


def _digest_all(parts: Mapping[str, list[object]]) -> dict[str, str]:
    return {name: f"{len(items)}:{_digest(items)}" for name, items in sorted(parts.items())}


def _digest(items: Iterable[object]) -> str:
    encode = msgspec.json.Encoder(order="deterministic", enc_hook=repr).encode
    return sha256(b"".join(sorted(sha256(encode(item)).digest() for item in items))).hexdigest()[:12]
