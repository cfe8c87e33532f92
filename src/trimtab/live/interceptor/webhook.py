"""The validating webhook on `pods/eviction`. Whatever goes wrong, the eviction is allowed."""

import asyncio
import time
from typing import Any

import msgspec
from aiohttp import web

from trimtab.cluster.state import Cluster
from trimtab.descheduling.interception.judge import costs_nothing
from trimtab.descheduling.interception.verdicts import Outcome, Verdict
from trimtab.live.interceptor.desk import Desk
from trimtab.live.interceptor.record import Record
from trimtab.live.logs import Log
from trimtab.live.moves.evictions import REQUESTED_BY
from trimtab.objects.pod import Pod

PATH = "/evict"
_MOST_BYTES = 1 << 20
_TIMEOUT_SECONDS = 10  # the API server's default, if it names none
_log = Log(__name__)


class _Preconditions(msgspec.Struct):
    uid: str | None = None


class _Options(msgspec.Struct, rename="camel"):
    dry_run: list[str] | None = None
    preconditions: _Preconditions | None = None


class _Metadata(msgspec.Struct):
    annotations: dict[str, str] | None = None


class _Eviction(msgspec.Struct, rename="camel"):
    metadata: _Metadata | None = None
    delete_options: _Options | None = None


class _User(msgspec.Struct):
    username: str = ""


class _Request(msgspec.Struct, rename="camel"):
    uid: str = ""
    operation: str = ""
    namespace: str = ""
    name: str = ""
    sub_resource: str | None = None
    dry_run: bool | None = None
    user_info: _User | None = None
    object: msgspec.Raw = msgspec.Raw(b"null")


class _Review(msgspec.Struct):
    request: _Request


class Webhook:
    def __init__(self, cluster: Cluster, record: Record) -> None:
        self.desk: Desk | None = None
        """None until the cluster has been read."""
        self.is_closing = False
        self._cluster, self._record = cluster, record

    async def handle(self, request: web.Request) -> web.Response:
        started, patience = time.monotonic(), _patience(request)
        asked, pod = _Request(), None
        try:
            async with asyncio.timeout(patience):
                body = await request.clone(client_max_size=_MOST_BYTES).read()
            asked = msgspec.json.decode(body, type=_Review).request
            pod = self._pod_at_stake(asked)
            verdict = await self._verdict(pod, started + patience - time.monotonic())
        except (ValueError, RecursionError, TimeoutError, web.HTTPException, web.RequestPayloadError) as error:
            _log.debug("Allowing a request that cannot be read", error=error)
            verdict = Verdict(Outcome.IGNORED)
        except Exception as error:
            _log.error("Cannot judge an eviction, so it passes", error=error, exc_info=True)
            verdict = Verdict(Outcome.ERROR, "it could not be judged")
        self._record.note(pod, (asked.user_info or _User()).username, verdict, time.monotonic() - started)
        response: dict[str, Any] = {"uid": asked.uid, "allowed": verdict.allows}
        if not verdict.allows:  # Every evictor retries a 429, and kubectl prints its message.
            response["status"] = {"code": 429, "reason": "TooManyRequests", "message": verdict.why}
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
        answer = web.Response(body=msgspec.json.encode(review), content_type="application/json")
        if self.is_closing:  # so that the API server's next request finds another replica
            answer.force_close()
        return answer

    async def _verdict(self, pod: Pod | None, seconds: float) -> Verdict:
        if self.desk is None:
            return Verdict(Outcome.STALE, "it is starting or stopping")
        if pod is None:
            return Verdict(Outcome.IGNORED)
        return await self.desk.decide(pod, seconds)

    def _pod_at_stake(self, asked: _Request) -> Pod | None:
        """`kubectl drain --dry-run=server` shows only in the eviction's own options."""
        if asked.operation != "CREATE" or asked.sub_resource != "eviction" or asked.dry_run:
            return None
        eviction = msgspec.json.decode(asked.object, type=_Eviction)
        options, annotations = eviction.delete_options or _Options(), (eviction.metadata or _Metadata()).annotations
        if options.dry_run or REQUESTED_BY.items() <= (annotations or {}).items():
            return None
        pod, uid = (
            self._cluster.pods.get(f"{asked.namespace}/{asked.name}"),
            (options.preconditions or _Preconditions()).uid,
        )
        return pod if pod and uid in (None, pod.uid) and not costs_nothing(pod, self._cluster) else None


def _patience(request: web.Request) -> float:
    """Most of the time for which the API server says that it will wait."""
    seconds = request.query.get("timeout", "").removesuffix("s")
    return 0.8 * (min(max(int(seconds), 1), 30) if seconds.isdecimal() and len(seconds) < 5 else _TIMEOUT_SECONDS)
