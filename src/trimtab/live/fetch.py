"""Reads a live cluster once. It needs only the right to list."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from trimtab.cluster.loading import collector_paused
from trimtab.cluster.state import Cluster
from trimtab.formats.text import safe
from trimtab.kube.client import Client
from trimtab.kube.credentials import load_credentials
from trimtab.kube.errors import ApiError, KubeError, combine
from trimtab.kube.resources import Resource, unchecked_admission
from trimtab.kube.watch import pages
from trimtab.live.quarantine import Intake
from trimtab.objects.decoder import Decoder

_log = logging.getLogger(__name__)


def fetch_cluster(
    kubeconfig: str | Path | None,
    context: str | None,
    decoder: Decoder | None = None,
    note: Callable[[str], None] = _log.warning,
) -> tuple[Cluster, str]:
    """The cluster, and its server's version, such as "v1.34.3"."""

    async def fetch() -> tuple[Cluster, str]:
        async with Client(credentials) as client:
            version = await client.server_version()
            return await read_cluster(client, decoder, note), version

    credentials = load_credentials(kubeconfig, context)
    with collector_paused():
        return asyncio.run(fetch())


async def read_cluster(
    client: Client, decoder: Decoder | None = None, note: Callable[[str], None] = _log.warning
) -> Cluster:
    intake = Intake(decoder := decoder or Decoder())
    for text in await read_into(intake, client, map(Resource.of, decoder.kinds.values())):
        note(text)
    for warning in intake.warnings():
        _log.warning("warning: %s", safe(warning))
    return intake.cluster


async def read_into(intake: Intake, client: Client, resources: Iterable[Resource]) -> list[str]:
    """Returns notes on what was withheld. Deployments are kept only with the network policies that bear on a surge."""
    withheld = await read_all(client, resources, intake.take)
    if any(each.kind in ("Deployment", "NetworkPolicy") for each in withheld):
        for key in list(intake.cluster.all("Deployment")):
            intake.cluster.discard("Deployment", key)
    return unchecked_admission(withheld)


async def read_all(
    client: Client, resources: Iterable[Resource], take: Callable[[Resource, msgspec.Raw], None]
) -> list[Resource]:
    """Lists the resources side by side. A cluster read in part would be misjudged, so any failure fails all.

    Returns those that count as empty, since the server lacks them or withholds them.
    """
    excused: list[Resource] = []
    failures: dict[str, KubeError] = {}

    async def read(resource: Resource) -> None:
        try:
            async for page in pages(client, resource):
                for item in page.items or ():
                    take(resource, item)
        except KubeError as error:
            if isinstance(error, ApiError) and resource.is_excused_by(error.status):
                excused.append(resource)
            else:
                failures[str(resource)] = error

    await asyncio.gather(*map(read, resources))
    if failures:
        raise combine(failures, "ask for a role that grants it across all namespaces")
    return excused
