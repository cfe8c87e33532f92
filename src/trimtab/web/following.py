"""A live cluster behind the page. It lists and watches, and writes nothing."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from trimtab.kube.client import Client
from trimtab.kube.credentials import Credentials
from trimtab.live.mirror import Mirror
from trimtab.objects.decoder import Decoder
from trimtab.objects.kinds import Kind, KubeObject


class Following:
    def __init__(self, client: Client, mirror: Mirror, server_version: str) -> None:
        self.client = client
        self.mirror = mirror
        self.server_version = server_version
        self.changes = 0
        mirror.listeners.append(self._count)

    def _count(self, old: KubeObject | None, new: KubeObject | None) -> None:
        self.changes += old != new  # a node's heartbeat changes nothing that we keep


@asynccontextmanager
async def follow(credentials: Credentials, extra_kinds: Iterable[Kind] = ()) -> AsyncIterator[Following]:
    """Enters the block once the whole cluster has been read."""
    async with Client(credentials) as client:
        version = await client.server_version()
        async with Mirror(client, Decoder(extra_kinds)).running() as mirror:
            await mirror.wait_synced(fix="ask for a role that grants list and watch across all namespaces")
            yield Following(client, mirror, version)
