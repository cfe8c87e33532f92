"""The extender protocol: filter, prioritize, preempt and bind, over a configuration's extenders in order."""

import asyncio
from collections.abc import Sequence
from typing import Any, Self, TypeVar

import aiohttp
import msgspec

from trimtab.cluster.state import Cluster
from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError
from trimtab.kube.resources import PODS
from trimtab.live.logs import Log
from trimtab.live.scheduler.extender import Extender, ExtenderError
from trimtab.live.scheduler.manifests import Manifests
from trimtab.live.scheduler.metrics import Metrics
from trimtab.objects.pod import Pod
from trimtab.scheduling.decision import Advice
from trimtab.scheduling.framework import Preemption
from trimtab.scheduling.preemption import importance

T = TypeVar("T")
SOURCE = "Extender"
_SCALE = 10  # extenders score from 0 to 10, and plugins from 0 to 100
_LARGEST_SCORE = 2**55
_log = Log(__name__)


class _Named(msgspec.Struct):
    name: str = ""


class _Node(msgspec.Struct):
    metadata: _Named


class _Nodes(msgspec.Struct):
    items: tuple[_Node, ...] = ()


class _Outcome(msgspec.Struct):
    error: str = ""


class _Filtered(_Outcome):
    nodes: _Nodes | None = None
    nodenames: tuple[str, ...] | None = None
    failednodes: dict[str, str] = {}
    failedandunresolvablenodes: dict[str, str] = {}


class _Score(msgspec.Struct):
    host: str = ""
    score: int = 0


class _Victim(msgspec.Struct):
    uid: str = ""


class _Victims(msgspec.Struct):
    pods: tuple[_Victim, ...] = ()
    numpdbviolations: int = 0


class _Preempted(msgspec.Struct):
    nodenametometavictims: dict[str, _Victims | None] = {}


class Extenders:
    """Use as `async with`. A failure raises ExtenderError, unless the extender is `ignorable`."""

    def __init__(
        self, extenders: Sequence[Extender], cluster: Cluster, client: Client, manifests: Manifests, metrics: Metrics
    ) -> None:
        self._all, self._cluster, self._client = extenders, cluster, client
        self._manifests, self._metrics = manifests, metrics
        self.binds = any(each.config.bind_verb for each in extenders)

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar(), timeout=aiohttp.ClientTimeout())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    def concern(self, pod: Pod) -> bool:
        return bool(self._all) and any(each.concerns(pod) for each in self._all)

    def review_victims(self, pod: Pod) -> bool:
        return bool(self._offering("preempt_verb", pod))

    async def advise(self, pod: Pod, nodes: list[str]) -> Advice:
        manifest = self._manifests.of_pods[pod.key]
        refusals: dict[str, tuple[str, bool]] = {}
        for extender in self._offering("filter_verb", pod):
            try:
                nodes = nodes and await self._filter(extender, manifest, nodes, refusals)
            except ExtenderError as error:
                self._forgive(extender, extender.config.filter_verb, error)
        scores = dict.fromkeys(nodes, 0)
        scorers = self._offering("prioritize_verb", pod) if len(nodes) > 1 else []
        await asyncio.gather(*(self._prioritize(each, manifest, scores) for each in scorers))
        return Advice(SOURCE, scores, {node: why for node, why in refusals.items() if node not in scores})

    async def choose_victims(self, pod: Pod, options: list[Preemption]) -> list[Preemption]:
        """The options that every extender accepts, with the victims that they name."""
        manifest = self._manifests.of_pods[pod.key]
        for extender in self._offering("preempt_verb", pod):
            try:
                options = options and await self._preempt(extender, manifest, options)
            except ExtenderError as error:
                self._forgive(extender, extender.config.preempt_verb, error)
        return options

    async def bind(self, pod: Pod, node: str) -> bool:
        """False if binding is left to the plugins."""
        body = {"PodName": pod.name, "PodNamespace": pod.namespace, "PodUID": pod.uid, "Node": node}
        for extender in self._offering("bind_verb", pod):
            try:
                if refusal := (await extender.call(self._session, extender.config.bind_verb, body, _Outcome)).error:
                    raise ExtenderError(refusal)
                return True
            except ExtenderError as error:
                self._forgive(extender, extender.config.bind_verb, error)
        return False

    async def _filter(
        self, extender: Extender, pod: msgspec.Raw, nodes: list[str], refusals: dict[str, tuple[str, bool]]
    ) -> list[str]:
        verb = extender.config.filter_verb
        answer = await extender.call(self._session, verb, self._question(extender, pod, nodes), _Filtered)
        if answer.error:
            raise ExtenderError(answer.error)
        if extender.config.node_cache_capable and answer.nodenames is not None:
            accepted = set(answer.nodenames)
        else:
            accepted = {node.metadata.name for node in answer.nodes.items} if answer.nodes else set()
        if strangers := accepted.difference(nodes):
            raise extender.error(verb, f"it accepted the node {min(strangers)!r}, which it was not offered")
        for failed, resolvable in ((answer.failednodes, True), (answer.failedandunresolvablenodes, False)):
            refusals |= {node: (failed[node], resolvable) for node in nodes if failed.get(node)}
        return [node for node in nodes if node in accepted]

    async def _prioritize(self, extender: Extender, pod: msgspec.Raw, scores: dict[str, int]) -> None:
        """As in kube-scheduler, a failure here only loses the extender's scores."""
        verb, question = extender.config.prioritize_verb, self._question(extender, pod, list(scores))
        try:
            answer: Any = await extender.call(self._session, verb, question, list[_Score] | None)  # type: ignore[arg-type]
        except ExtenderError as error:
            self._forgive(extender, verb, error, always=True)
            return
        for each in answer or ():
            if each.host in scores:
                total = scores[each.host] + each.score * extender.config.weight * _SCALE
                scores[each.host] = max(-_LARGEST_SCORE, min(total, _LARGEST_SCORE))

    async def _preempt(self, extender: Extender, pod: msgspec.Raw, options: list[Preemption]) -> list[Preemption]:
        verb, brief = extender.config.preempt_verb, extender.config.node_cache_capable
        offered = {}
        for node, victims, violations in options:
            described = [{"UID": victim.uid} for victim in victims] if brief else await self._read(victims)
            offered[node] = {"Pods": described, "NumPDBViolations": violations}
        question = {"Pod": pod, "NodeNameToMetaVictims" if brief else "NodeNameToVictims": offered}
        answer = (await extender.call(self._session, verb, question, _Preempted)).nodenametometavictims
        accepted = []
        for node in offered:
            if (chosen := answer.get(node)) and chosen.pods:
                accepted.append(Preemption(node, self._victims(extender, node, chosen), chosen.numpdbviolations))
        return accepted

    def _victims(self, extender: Extender, node: str, chosen: _Victims) -> tuple[Pod, ...]:
        residents = {resident.uid: resident for resident in self._cluster.pods_on(node)}
        uids = {victim.uid for victim in chosen.pods}
        if missing := uids - residents.keys():
            raise extender.error(extender.config.preempt_verb, f"its victim {min(missing)!r} is not on node {node}")
        return tuple(sorted((residents[uid] for uid in uids), key=importance))

    async def _read(self, pods: Sequence[Pod]) -> list[msgspec.Raw]:
        """Keeping every pod's JSON, in case it becomes a victim, would take many times the memory."""
        found = []
        for pod in pods:
            try:
                found.append(msgspec.Raw(await self._client.request("GET", PODS.path(pod.key))))
            except ApiError as error:
                if error.status != 404:
                    raise
        return found

    def _question(self, extender: Extender, pod: msgspec.Raw, nodes: list[str]) -> dict[str, Any]:
        if extender.config.node_cache_capable:
            return {"Pod": pod, "Nodes": None, "NodeNames": nodes}
        whole = self._manifests.of_nodes
        items = [whole[node] for node in nodes if node in whole]
        return {"Pod": pod, "Nodes": {"metadata": {}, "items": items}, "NodeNames": None}

    def _offering(self, verb: str, pod: Pod) -> list[Extender]:
        return [each for each in self._all if getattr(each.config, verb) and each.concerns(pod)]

    def _forgive(self, extender: Extender, verb: str, error: ExtenderError, always: bool = False) -> None:
        self._metrics.extender_errors.labels(extender.name, verb).inc()
        if not (always or extender.config.ignorable):
            raise error
        _log.warning("Going on without an extender", error=error)
