"""The mutating webhook that holds a steered move's replacement at a scheduling gate, and touches no other pod.

Every replica answers, from memory. Whatever goes wrong, the pod is admitted.
"""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec
from aiohttp import web

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.attempts import Attempt
from trimtab.live.logs import Log

GATE = "trimtab.io/steer"
PATH = "/steer"
_MOST_BYTES = 8 << 20
_CLOCK_SKEW = timedelta(seconds=5)  # between the leader and the API server
_log = Log(__name__)


class _Owner(msgspec.Struct):
    uid: str = ""
    controller: bool | None = None


class _Metadata(msgspec.Struct, rename="camel"):
    name: str | None = None
    owner_references: list[_Owner] | None = None


class _Gate(msgspec.Struct):
    name: str = ""


class _Spec(msgspec.Struct, rename="camel"):
    node_name: str | None = None
    scheduling_gates: list[_Gate] | None = None


class _Pod(msgspec.Struct):
    kind: str
    metadata: _Metadata
    spec: _Spec


class _Request(msgspec.Struct, rename="camel"):
    uid: str = ""
    operation: str = ""
    namespace: str = ""
    sub_resource: str | None = None
    dry_run: bool | None = None
    object: msgspec.Raw = msgspec.Raw(b"null")


class _Review(msgspec.Struct):
    request: _Request


@dataclass(slots=True)
class _Expected:
    attempt: Attempt
    siblings: frozenset[str]
    gated_at: datetime | None = None


class Webhook:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._by_owner: dict[str, _Expected] = {}
        self.is_open = True
        self.last_gated = datetime.min.replace(tzinfo=UTC)

    def expect(self, attempt: Attempt) -> None:
        """A workload has one replacement unbound at a time, so its latest move is the one that counts."""
        owner, known = attempt.strength.uid, self._by_owner.get(attempt.strength.uid)
        if attempt.steered and not (known and known.attempt == attempt):
            pods = self._cluster.pods_of(owner)
            earlier = frozenset(
                pod.uid for pod in pods if not pod.created or pod.created <= attempt.since + _CLOCK_SKEW
            )
            self._by_owner[owner] = _Expected(attempt, earlier)

    def keep_only(self, pod_uids: Iterable[str]) -> None:
        wanted = set(pod_uids)
        self._by_owner = {owner: each for owner, each in self._by_owner.items() if each.attempt.uid in wanted}

    async def handle(self, request: web.Request) -> web.Response:
        uid, patch = "", None
        try:
            asked = msgspec.json.decode(await request.clone(client_max_size=_MOST_BYTES).read(), type=_Review).request
            uid = asked.uid
            patch = self._patch_for(asked)
        except (ValueError, RecursionError, web.HTTPException, web.RequestPayloadError) as error:
            _log.debug("Admitting a request that cannot be read", error=error)
        response: dict[str, object] = {"uid": uid, "allowed": True}
        if patch:
            response |= {"patchType": "JSONPatch", "patch": base64.b64encode(msgspec.json.encode([patch])).decode()}
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
        return web.Response(body=msgspec.json.encode(review), content_type="application/json")

    def _patch_for(self, asked: _Request) -> dict[str, object] | None:
        if not (self.is_open and self._by_owner) or asked.operation != "CREATE" or asked.dry_run or asked.sub_resource:
            return None
        pod, now = msgspec.json.decode(asked.object, type=_Pod), datetime.now(UTC)
        owner = next((each.uid for each in pod.metadata.owner_references or () if each.controller), "")
        expected, gates = self._by_owner.get(owner), pod.spec.scheduling_gates or []
        # The API server refuses a pod that has both a node and a gate.
        if not expected or pod.kind != "Pod" or pod.spec.node_name or _Gate(GATE) in gates:
            return None
        if not self._is_awaited(expected, f"{asked.namespace}/{pod.metadata.name}", now):
            return None
        expected.gated_at = self.last_gated = now
        if gates:
            return {"op": "add", "path": "/spec/schedulingGates/-", "value": {"name": GATE}}
        return {"op": "add", "path": "/spec/schedulingGates", "value": [{"name": GATE}]}

    def _is_awaited(self, expected: _Expected, key: str, now: datetime) -> bool:
        attempt = expected.attempt
        if expected.gated_at or attempt.is_overdue(self._cluster, now):
            return False
        if attempt.strength.kind == "StatefulSet":
            return key == attempt.pod
        return all(pod.uid in expected.siblings for pod in self._cluster.pods_of(attempt.strength.uid))
