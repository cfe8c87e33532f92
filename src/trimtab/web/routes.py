"""The page's questions. Quick ones are answered on the event loop, where a live cluster cannot change meanwhile."""

from collections.abc import Sequence
from typing import Annotated

import msgspec
from aiohttp import web

from trimtab.live.lifecycle import in_thread
from trimtab.sentinel.archive import read_history
from trimtab.web.documents.explanation import explanation_document
from trimtab.web.documents.nodes import map_document, node_document
from trimtab.web.documents.pods import search_document
from trimtab.web.documents.scenes import scene_document
from trimtab.web.replies import read_body, reply
from trimtab.web.scene import Scene
from trimtab.web.worker import Wanted, Worker

_MOST_AUDITS = 500


class _Question(msgspec.Struct, forbid_unknown_fields=True):
    edits: dict[str, float] = msgspec.field(default_factory=dict)
    pod: str = ""
    cycles: Annotated[int, msgspec.Meta(ge=1, le=50)] = 5


class SceneRoutes:
    def __init__(self, scenes: Sequence[Scene], voting: Scene | None) -> None:
        self._workers = {str(index): Worker(scene) for index, scene in enumerate(scenes)}
        self._voting = voting

    def table(self) -> list[web.RouteDef]:
        reads = (self.status, self.map, self.node, self.pods, self.audits)
        questions = (self.tuning, self.plan, self.explain, self.simulation)
        return [
            web.get("/api/scenes", self.scenes),
            *(web.get(f"/api/scenes/{{scene}}/{each.__name__}", each) for each in reads),
            *(web.post(f"/api/scenes/{{scene}}/{each.__name__}", each) for each in questions),
        ]

    async def scenes(self, _: web.Request) -> web.Response:
        documents = []
        for worker in self._workers.values():
            document = scene_document(worker.scene)
            document.update(sliders=worker.original.sliders(), revision=worker.revision)
            if worker.scene is self._voting:
                document["views"].append("vote")
            documents.append(document)
        return reply(documents)

    async def status(self, request: web.Request) -> web.Response:
        worker = self._worker(request)
        following = worker.scene.following
        return reply({"revision": worker.revision, "problem": following and following.mirror.problem()})

    async def map(self, request: web.Request) -> web.Response:
        return reply(map_document(self._worker(request).scene.cluster))

    async def node(self, request: web.Request) -> web.Response:
        cluster, name = self._worker(request).scene.cluster, request.query.get("name", "")
        if name not in cluster.nodes:
            raise web.HTTPNotFound(text=f"there is no node {name!r}")
        return reply(node_document(cluster.nodes[name], cluster))

    async def pods(self, request: web.Request) -> web.Response:
        return reply(search_document(self._worker(request).scene.cluster, request.query.get("text", "")))

    async def audits(self, request: web.Request) -> web.Response:
        scene = self._worker(request).scene
        if archive := scene.archive:
            return reply(await in_thread(lambda: read_history(archive, limit=_MOST_AUDITS)))
        return reply(list(scene.audits))

    async def tuning(self, request: web.Request) -> web.Response:
        question = await read_body(request, _Question)
        return reply(self._worker(request).original.edited(question.edits).yaml())

    async def plan(self, request: web.Request) -> web.Response:
        question = await read_body(request, _Question)
        return reply(await self._worker(request).plan(question.edits, _wanted(request)))

    async def explain(self, request: web.Request) -> web.Response:
        worker, question = self._worker(request), await read_body(request, _Question)
        cluster = worker.scene.cluster
        if question.pod not in cluster.pods:
            raise web.HTTPNotFound(text=f"there is no pod {question.pod!r}")
        engine = worker.original.edited(question.edits).engine
        return reply(explanation_document(cluster.pods[question.pod], cluster, engine))

    async def simulation(self, request: web.Request) -> web.Response:
        question = await read_body(request, _Question)
        return reply(await self._worker(request).simulation(question.edits, question.cycles, _wanted(request)))

    def _worker(self, request: web.Request) -> Worker:
        number = request.match_info["scene"]
        if number not in self._workers:
            raise web.HTTPNotFound(text=f"there is no scene {number!r}")
        return self._workers[number]


def _wanted(request: web.Request) -> Wanted:
    return lambda: request.transport is not None
