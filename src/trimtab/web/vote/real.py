"""The vote on a real cluster: the only part of the page that writes, and only under --vote-live."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from trimtab.kube.errors import ApiError, KubeError
from trimtab.kube.resources import Resource
from trimtab.live.lifecycle import background
from trimtab.live.logs import Log
from trimtab.objects.kinds import KINDS
from trimtab.objects.pod import Pod
from trimtab.web.following import Following
from trimtab.web.scene import Scene
from trimtab.web.vote.ballot import Ballot
from trimtab.web.vote.deployer import CONTAINER, NO_VOTES, Landing, favourites
from trimtab.web.vote.plugin import VOTES
from trimtab.web.vote.rehearsal import Rehearsal

_NODES = Resource.of(KINDS["Node"])
_DEPLOYMENTS = Resource("Deployment", "apps/v1", "deployments")
_LABEL = "trimtab.io/vote"
_PUBLISH_EVERY = 1.0  # seconds: however fast the room votes, a node is written no more often

_log = Log(__name__)


class RealDeployer:
    real = True

    def __init__(self, scene: Scene, following: Following, namespace: str, scheduler: str) -> None:
        self._client, self._cluster = following.client, scene.cluster
        self._namespace, self._scheduler = namespace, scheduler
        self.obstacles = Rehearsal(scene).obstacles
        self._published: dict[str, str] = {}
        self._writing = asyncio.Lock()
        self._deployments: dict[str, set[str]] = {}
        """Each with the nodes that led the vote at some time while its pod waited."""

    @asynccontextmanager
    async def running(self, ballot: Ballot) -> AsyncIterator[None]:
        try:
            async with background(self._keep_publishing(ballot)):
                yield
        finally:
            await self._clean_up()

    async def deploy(self, tally: Mapping[str, int]) -> None:
        await self._publish(tally, insist=True)
        name, chosen = f"audience-{secrets.token_hex(3)}", favourites(tally, self.obstacles())
        await self._client.request("POST", _DEPLOYMENTS.path(f"{self._namespace}/"), self._deployment(name))
        self._deployments[name] = chosen

    def landings(self) -> list[Landing]:
        if not self._deployments:
            return []
        pods = {pod.labels[_LABEL]: pod for pod in self._cluster.pods.values() if _LABEL in pod.labels}
        return [self._landing(name, pods.get(name)) for name in self._deployments]

    def _landing(self, name: str, pod: Pod | None) -> Landing:
        if pod is None:
            return Landing(f"{self._namespace}/{name}", None, "waiting for its pod to be created")
        if not pod.node_name:
            refusal = pod.condition("PodScheduled")
            waiting = f"waiting for the scheduler {self._scheduler!r}"
            return Landing(pod.key, None, (refusal and refusal.message) or waiting)
        if pod.node_name in (chosen := self._deployments[name]):
            return Landing(pod.key, pod.node_name)
        ignored = (
            f"the room chose {' or '.join(sorted(chosen))}. Does the scheduler {self._scheduler!r} that holds the "
            "Lease have AudienceVote?"
        )
        return Landing(pod.key, pod.node_name, ignored if chosen else NO_VOTES)

    def guests(self) -> list[Pod]:
        return []

    async def _keep_publishing(self, ballot: Ballot) -> None:
        """So that a deployment made with kubectl follows the vote too."""
        complaint = None
        while True:
            try:
                await self._publish(ballot.tally())
                complaint = None
            except KubeError as error:
                if str(error) != complaint:
                    _log.warning("Cannot publish the votes", error=str(error))
                complaint = str(error)
            await asyncio.sleep(_PUBLISH_EVERY)

    async def _publish(self, tally: Mapping[str, int], insist: bool = False) -> None:
        """Votes that are not ours may be another run's, so they are replaced only when this room has spoken."""
        wanted = {node: str(votes) for node, votes in tally.items() if votes}
        async with self._writing:
            nodes = self._cluster.nodes.values()
            seen = {node.key: node.annotations[VOTES] for node in nodes if VOTES in node.annotations}
            if insist or wanted != self._published:
                known = {*wanted, *seen, *self._published}
                due = {node for node in known if not wanted.get(node) == seen.get(node) == self._published.get(node)}
                self._note_favourites(tally)
            else:
                due = wanted.keys() - seen.keys()
            for node in sorted(due):
                await self._annotate(node, wanted.get(node))

    def _note_favourites(self, tally: Mapping[str, int]) -> None:
        """A pod that still waits follows the new tally."""
        for chosen, landing in zip(self._deployments.values(), self.landings(), strict=True):
            if not landing.node:
                chosen |= favourites(tally, self.obstacles())

    async def _annotate(self, node: str, votes: str | None) -> None:
        self._published[node] = "unknown"  # until the answer comes: a write that was cut short may have landed
        patch = {"metadata": {"annotations": {VOTES: votes}}}
        await self._unless_gone("PATCH", _NODES.path(node), patch, content_type="application/merge-patch+json")
        if votes:
            self._published[node] = votes
        else:
            del self._published[node]

    async def _clean_up(self) -> None:
        try:
            for name in list(self._deployments):
                await self._unless_gone("DELETE", _DEPLOYMENTS.path(f"{self._namespace}/{name}"), None)
            await self._publish({})
        except KubeError as error:
            _log.warning("Cannot remove the vote's deployments and annotations", error=str(error))

    async def _unless_gone(self, method: str, path: str, body: object, content_type: str = "application/json") -> None:
        try:
            await self._client.request(method, path, body, content_type=content_type, timeout=10, retries=1)
        except ApiError as error:
            if error.status != 404:
                raise

    def _deployment(self, name: str) -> dict[str, Any]:
        labels = {_LABEL: name}
        restricted = {
            "runAsNonRoot": True,
            "runAsUser": 65535,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        }
        pod = {"schedulerName": self._scheduler, "containers": [CONTAINER | {"securityContext": restricted}]}
        return {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": name, "labels": labels},
            "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
        }
