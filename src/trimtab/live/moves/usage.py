"""Measured usage, from metrics.k8s.io and Prometheus. What is missing or stale is left out, with a warning."""

import base64
import ssl
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import aiohttp
import msgspec

from trimtab.descheduling.cycle.rounds import usage_needs
from trimtab.descheduling.options import Usage
from trimtab.descheduling.policy.conflicts import PACKERS
from trimtab.descheduling.policy.reading import Policy
from trimtab.descheduling.policy.schema import Prometheus
from trimtab.errors import TrimtabError
from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError
from trimtab.kube.resources import Resource
from trimtab.kube.trust import client_tls
from trimtab.kube.watch import Metadata, pages
from trimtab.live.logs import Log
from trimtab.live.prometheus import Series, get, query_url, read_series
from trimtab.objects.meta import Time
from trimtab.objects.quantity import read_amounts

MAX_AGE = timedelta(minutes=5)
TOKEN_KEY = "prometheusAuthToken"
_SECRETS = Resource("Secret", "v1", "secrets")
_log = Log(__name__)


class _Container(msgspec.Struct):
    usage: dict[str, str] = {}


class _Reading(_Container, kw_only=True):
    metadata: Metadata
    timestamp: Time
    containers: list[_Container] = []


class _Secret(msgspec.Struct):
    data: dict[str, str] = {}


async def read_usage(client: Client, policy: Policy, now: datetime) -> tuple[Usage, list[str]]:
    """The usage that the policy asks for, and one line for each source that failed."""
    wants_metrics, queries = usage_needs(policy)
    prometheus = next((each.prometheus for each in policy.metrics_providers if each.prometheus), None)
    nodes: Mapping[str, Mapping[str, int]] = {}
    pods: Mapping[str, Mapping[str, int]] = {}
    shares, problems = {}, []
    try:
        if wants_metrics:
            nodes, pods = await _read_metrics_api(client, now)
        else:
            found = await usage_for_packing(client, policy, now)
            nodes, pods = found.nodes, found.pods
    except (TrimtabError, msgspec.DecodeError) as error:
        problems.append(f"cannot read metrics.k8s.io (is metrics-server running?): {error}")
    for query in queries:
        try:
            shares[query] = await _query(client, prometheus, query)
        except TrimtabError as error:
            problems.append(f"cannot use Prometheus: {error}")
    return Usage(nodes, pods, shares), problems


async def usage_for_packing(client: Client, policy: Policy, now: datetime) -> Usage:
    """Packing heeds usage where it can be read, and needs none."""
    try:
        if any(each.plugin.name in PACKERS for profile in policy.profiles for each in profile.balance):
            nodes, pods = await _read_metrics_api(client, now)
            return Usage(nodes, pods)
    except (TrimtabError, msgspec.DecodeError) as error:
        _log.info("Packing by requests alone, since metrics.k8s.io cannot be read", error=error)
    return Usage()


async def _read_metrics_api(client: Client, now: datetime) -> list[dict[str, dict[str, int]]]:
    """Of nodes and of pods. A metrics server may offer only v1, which came with Kubernetes 1.37."""

    async def read(api_version: str) -> list[dict[str, dict[str, int]]]:
        resources = Resource("NodeMetrics", api_version, "nodes"), Resource("PodMetrics", api_version, "pods")
        return [await _read_metrics(client, each, now) for each in resources]

    try:
        return await read("metrics.k8s.io/v1beta1")
    except ApiError as error:
        if error.status != 404:
            raise
    return await read("metrics.k8s.io/v1")


async def _read_metrics(client: Client, resource: Resource, now: datetime) -> dict[str, dict[str, int]]:
    items = [item async for page in pages(client, resource) for item in page.items or ()]
    readings = [msgspec.json.decode(item, type=_Reading) for item in items]
    fresh = [reading for reading in readings if now - reading.timestamp <= MAX_AGE]
    if len(fresh) < len(readings):
        _log.warning("Ignoring stale usage", of=resource.plural, count=len(readings) - len(fresh))
    return {reading.metadata.key: _total(reading.containers or [reading]) for reading in fresh}


def _total(parts: Sequence[_Container]) -> dict[str, int]:
    amounts = [read_amounts(part.usage, "usage") for part in parts]
    return {name: sum(each.get(name, 0) for each in amounts) for name in {name for each in amounts for name in each}}


async def _query(client: Client, prometheus: Prometheus | None, query: str) -> dict[str, float]:
    """Prometheus itself leaves out a series whose last sample is stale."""
    if prometheus is None:
        raise TrimtabError("the policy names none in metricsProviders")
    headers = await _authorization(client, prometheus)
    try:
        async with get(query_url(prometheus.url, "query", query=query), headers, _trusted(client), 30) as response:
            return _shares(await read_series(response))
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise TrimtabError(str(error) or "no answer") from error


def _shares(samples: list[Series]) -> dict[str, float]:
    shares: dict[str, float] = {}
    for sample in samples:
        if not sample.value:
            raise TrimtabError("the query gives no instant vector")
        node, share = sample.metric.get("instance"), float(sample.value[1])
        if not node or node in shares:
            raise TrimtabError("the query must give one sample for each node, with its name in the label `instance`")
        if not 0 <= share <= 1:
            raise TrimtabError(f"the query gave {share:g} for {node}, and a share must be between 0 and 1")
        shares[node] = share
    return shares


async def _authorization(client: Client, prometheus: Prometheus) -> dict[str, str]:
    """As upstream: the Secret's token, else the pod's own. A person's kubeconfig login is never passed on."""
    if not prometheus.auth_token:
        in_cluster = client.credentials.context is None
        return dict(client.credentials.headers) if in_cluster and prometheus.url.startswith("https://") else {}
    secret = prometheus.auth_token.secret_reference
    key = f"{secret.namespace}/{secret.name}"
    if not (token := (await client.get(_SECRETS.path(key), _Secret)).data.get(TOKEN_KEY)):
        raise TrimtabError(f"the Secret {key} has no {TOKEN_KEY}")
    return {"Authorization": f"Bearer {base64.b64decode(token).decode(errors='replace').strip()}"}


def _trusted(client: Client) -> ssl.SSLContext:
    """The system's authorities, and the cluster's."""
    tls = client_tls()
    for authority in client.credentials.tls.get_ca_certs(binary_form=True):
        tls.load_verify_locations(cadata=authority)
    return tls
