"""Asks the API server to evict one pod, and says what its answer means."""

from dataclasses import dataclass
from enum import StrEnum

import msgspec

from trimtab.descheduling.plan import Move
from trimtab.descheduling.release import Release
from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError, KubeError, Unreachable
from trimtab.kube.resources import PODS
from trimtab.objects.decoder import Decoder
from trimtab.objects.pod import Pod

REQUESTED_BY = {"requested-by": "trimtab"}


class Cause(StrEnum):
    """Why an eviction did not happen."""

    BUDGET = "budget"
    STALE_BUDGET = "stale_budget"
    SEVERAL_BUDGETS = "several_budgets"
    REPLACED = "pod_replaced"
    CHANGED = "pod_changed"
    GONE = "pod_gone"
    THROTTLED = "throttled"
    FORBIDDEN = "forbidden"
    DENIED = "denied"
    NO_ANSWER = "no_answer"
    EVACUATING = "evacuating"


@dataclass(frozen=True, slots=True)
class Failure:
    cause: Cause
    message: str


async def evict(client: Client, move: Move, grace_seconds: int | None) -> Failure | None:
    return await evict_pod(client, move.pod, move.uid, _reason(move), grace_seconds)


async def evict_released(client: Client, move: Move, pod: Pod, grace_seconds: int | None) -> Failure | None:
    """Evicts only this version of the pod. If it has been given back since, its replacement is being deleted.

    A precondition that fails has spent the budget all the same, for two minutes. So it looks first.
    """
    try:
        latest = await read_pod(client, pod)
    except KubeError as error:
        return Failure(Cause.CHANGED, f"it may have changed, and cannot be read: {error}")
    if not (latest and latest.resource_version == pod.resource_version and Release.on(latest)):
        return Failure(Cause.CHANGED, "it has changed since it was last seen")
    return await evict_pod(client, pod.key, pod.uid, _reason(move), grace_seconds, pod.resource_version)


async def read_pod(client: Client, pod: Pod) -> Pod | None:
    """As it is now, or None if it is gone. It is listed, since a role need not grant `get`."""
    params = {"fieldSelector": f"metadata.name={pod.name}"}
    page = await client.request("GET", PODS.path(f"{pod.namespace}/"), params=params, timeout=15, retries=0)
    found = (Decoder().decode("Pod", msgspec.json.encode(each)) for each in msgspec.json.decode(page)["items"] or ())
    return next((each for each in found if isinstance(each, Pod) and each.uid == pod.uid), None)


async def evict_pod(
    client: Client, key: str, uid: str, reason: str, grace_seconds: int | None, version: str | None = None
) -> Failure | None:
    """None if it was accepted. After NO_ANSWER it may have been.

    It is never sent twice: a second try could spend a budget again, and would act on an older check.
    """
    namespace, _, name = key.partition("/")
    annotations = {"reason": reason, **REQUESTED_BY}
    preconditions = {"uid": uid, "resourceVersion": version} if version else {"uid": uid}
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"namespace": namespace, "name": name, "annotations": annotations},
        "deleteOptions": {
            "preconditions": preconditions,
            "gracePeriodSeconds": grace_seconds,
        },
    }
    try:
        await client.request("POST", PODS.path(key, "eviction"), eviction, retries=0)
    except ApiError as error:
        return Failure(_cause(error), error.message)
    except Unreachable as error:
        return Failure(Cause.NO_ANSWER, str(error))
    return None


def _reason(move: Move) -> str:
    return f"triggered by {move.profile}/{move.strategy}: {move.reason}"


def _cause(error: ApiError) -> Cause:
    if error.status == 429 and "Eviction triggered evacuation" in error.message:  # KubeVirt's webhook.
        return Cause.EVACUATING
    if error.status == 429 and ("DisruptionBudget" in error.causes or "disruption budget" in error.message):
        return Cause.BUDGET if error.retry_after is None else Cause.STALE_BUDGET
    if "more than one PodDisruptionBudget" in error.message:
        return Cause.SEVERAL_BUDGETS
    if error.status == 403 and "cannot create resource" in error.message:
        return Cause.FORBIDDEN
    if error.status == 409 and "ResourceVersion in" in error.message:
        return Cause.CHANGED
    if error.status == 409:  # The other conflict is a budget that kept changing under the server.
        return Cause.REPLACED if "UID" in error.message else Cause.STALE_BUDGET
    if not error.definite and "webhook" not in error.message:
        return Cause.NO_ANSWER
    return {404: Cause.GONE, 429: Cause.THROTTLED}.get(error.status, Cause.DENIED)
