"""The page's questions. Quick ones are answered on the event loop, where a live cluster cannot change meanwhile."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated

import msgspec
from aiohttp import web

from trimtab.cluster.state import Cluster
from trimtab.live.lifecycle import in_thread
from trimtab.objects.pod import Pod
from trimtab.sentinel.manifest import Status
from trimtab.web.audits import audit_at, audits_of, clusters_document, disruptions_document, history_document
from trimtab.web.documents.cluster import map_document, node_document, search_document
from trimtab.web.documents.explanation import explanation_document
from trimtab.web.replies import read_body, read_query, reply
from trimtab.web.scene import Scene, scene_document
from trimtab.web.worker import Wanted, Worker


class _Question(msgspec.Struct, forbid_unknown_fields=True):
    edits: dict[str, float] = msgspec.field(default_factory=dict)
    pod: str = ""
    cycles: Annotated[int, msgspec.Meta(ge=1, le=50)] = 5


class _Audits(msgspec.Struct):
    cluster: str | None = None
    status: Status | None = None
    at: Annotated[datetime, msgspec.Meta(tz=True)] | None = None


class SceneRoutes:
    def __init__(self, scenes: Sequence[Scene], voting: Scene | None, guests: Callable[[], Sequence[Pod]]) -> None:
        """`guests` are the pods that the vote has placed in the engine alone."""
        self._workers = {str(index): Worker(scene) for index, scene in enumerate(scenes)}
        self._voting, self._guests = voting, guests
        self._run = secrets.token_hex(8)  # by which an open tab notices a restart

    def table(self) -> list[web.RouteDef]:
        sentinel = (self.clusters, self.audits, self.audit, self.history, self.disruptions)
        reads = (self.status, self.map, self.node, self.pods, *sentinel)
        questions = (self.tuning, self.plan, self.explain, self.simulation, self.report)
        return [
            web.get("/api/scenes", self.scenes),
            *(web.get(f"/api/scenes/{{scene}}/{each.__name__}", each) for each in reads),
            *(web.post(f"/api/scenes/{{scene}}/{each.__name__}", each) for each in questions),
        ]

    async def scenes(self, _: web.Request) -> web.Response:
        documents = []
        for worker in self._workers.values():
            document = scene_document(worker.scene)
            document.update(sliders=worker.sliders, revision=worker.revision, edition=worker.edition, run=self._run)
            if worker.scene is self._voting:
                document["views"].append("vote")
            documents.append(document)
        return reply(documents)

    async def status(self, request: web.Request) -> web.Response:
        worker = self._worker(request)
        following = worker.scene.following
        health = {"problem": following and following.problem(), "warnings": following.warnings() if following else []}
        health["brake"] = following.brake if following else worker.scene.brake
        return reply({"run": self._run, "revision": worker.revision, "edition": worker.edition, **health})

    async def map(self, request: web.Request) -> web.Response:
        with self._cluster(request) as cluster:
            marked = [*self._worker(request).scene.marked, *(pod.key for pod in self._guests_of(request))]
            return reply(map_document(cluster) | {"marked": marked})

    async def node(self, request: web.Request) -> web.Response:
        name = request.query.get("name", "")
        with self._cluster(request) as cluster:
            if name not in cluster.nodes:
                raise web.HTTPNotFound(text=f"there is no node {name!r}")
            return reply(node_document(cluster.nodes[name], cluster))

    async def pods(self, request: web.Request) -> web.Response:
        with self._cluster(request) as cluster:
            return reply(search_document(cluster, request.query.get("text", "")))

    async def clusters(self, request: web.Request) -> web.Response:
        scene = self._worker(request).scene
        return reply(await in_thread(lambda: clusters_document(scene)))

    async def audits(self, request: web.Request) -> web.Response:
        scene, asked = self._worker(request).scene, read_query(request, _Audits)
        return reply(await in_thread(lambda: audits_of(scene, asked.cluster, asked.status)))

    async def history(self, request: web.Request) -> web.Response:
        scene, cluster = self._worker(request).scene, request.query.get("cluster", "")
        return reply(await in_thread(lambda: history_document(scene, cluster)))

    async def disruptions(self, request: web.Request) -> web.Response:
        scene, cluster = self._worker(request).scene, request.query.get("cluster", "")
        return reply(await in_thread(lambda: disruptions_document(scene, cluster)))

    async def audit(self, request: web.Request) -> web.Response:
        scene, asked = self._worker(request).scene, read_query(request, _Audits)
        return reply(await in_thread(lambda: asked.at and audit_at(scene, asked.cluster, asked.at)))

    async def tuning(self, request: web.Request) -> web.Response:
        question = await read_body(request, _Question)
        return reply(self._worker(request).tuned(question.edits).yaml())

    async def plan(self, request: web.Request) -> web.Response:
        question = await read_body(request, _Question)
        return reply(await self._worker(request).plan(question.edits, _wanted(request)))

    async def explain(self, request: web.Request) -> web.Response:
        worker, question = self._worker(request), await read_body(request, _Question)
        engine = worker.tuned(question.edits).engine
        with self._cluster(request) as cluster:
            if question.pod not in cluster.pods:
                raise web.HTTPNotFound(text=f"there is no pod {question.pod!r}")
            return reply(explanation_document(cluster.pods[question.pod], cluster, engine))

    async def simulation(self, request: web.Request) -> web.Response:
        question = await read_body(request, _Question)
        return reply(await self._worker(request).simulation(question.edits, question.cycles, _wanted(request)))

    async def report(self, request: web.Request) -> web.Response:
        await read_body(request, _Question)
        return reply(await self._worker(request).report(_wanted(request)))

    @contextmanager
    def _cluster(self, request: web.Request) -> Iterator[Cluster]:
        cluster = self._worker(request).scene.cluster
        with cluster.trial():
            for pod in self._guests_of(request):
                cluster.put(pod)
            yield cluster

    def _guests_of(self, request: web.Request) -> Sequence[Pod]:
        """A plan is of the user's own cluster, so a map with a plan on it shows no made-up pod."""
        scene = self._worker(request).scene
        return self._guests() if scene is self._voting and scene.policy is None else ()

    def _worker(self, request: web.Request) -> Worker:
        number = request.match_info["scene"]
        if number not in self._workers:
            raise web.HTTPNotFound(text=f"there is no scene {number!r}")
        return self._workers[number]


def _wanted(request: web.Request) -> Wanted:
    return lambda: request.transport is not None
