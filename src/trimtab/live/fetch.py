"""Reads a live cluster once. It needs only the right to list."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from trimtab.cluster.loading import collector_paused
from trimtab.cluster.state import Cluster
from trimtab.kube.client import Client
from trimtab.kube.credentials import load_credentials
from trimtab.kube.errors import ApiError, KubeError, combine
from trimtab.kube.resources import Resource
from trimtab.kube.watch import pages
from trimtab.live.closed_nodes import Intake
from trimtab.objects.decoder import Decoder

_log = logging.getLogger(__name__)


def fetch_cluster(
    kubeconfig: str | Path | None, context: str | None, decoder: Decoder | None = None
) -> tuple[Cluster, str]:
    """The cluster, and its server's version, such as "v1.34.3"."""

    async def fetch() -> tuple[Cluster, str]:
        async with Client(credentials) as client:
            version = await client.server_version()
            return await read_cluster(client, decoder), version

    credentials = load_credentials(kubeconfig, context)
    with collector_paused():
        return asyncio.run(fetch())


async def read_cluster(client: Client, decoder: Decoder | None = None) -> Cluster:
    intake = Intake(decoder := decoder or Decoder())
    await read_all(client, map(Resource.of, decoder.kinds.values()), intake.take)
    for warning in intake.warnings():
        _log.warning("warning: %s", ascii(warning)[1:-1])
    return intake.cluster


async def read_all(
    client: Client, resources: Iterable[Resource], take: Callable[[Resource, msgspec.Raw], None]
) -> None:
    """Lists the resources side by side. A cluster read in part would be misjudged, so any failure fails all."""
    failures: dict[str, KubeError] = {}

    async def read(resource: Resource) -> None:
        try:
            async for page in pages(client, resource):
                for item in page.items or ():
                    take(resource, item)
        except KubeError as error:
            if not (isinstance(error, ApiError) and resource.is_excused_by(error.status)):
                failures[str(resource)] = error

    await asyncio.gather(*map(read, resources))
    if failures:
        raise combine(failures, "ask for a role that grants it across all namespaces")
