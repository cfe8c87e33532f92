"""Asks the API server to evict one pod, and says what its answer means."""

from dataclasses import dataclass
from enum import StrEnum

from trimtab.descheduling.plan import Move
from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError, Unreachable
from trimtab.kube.resources import PODS


class Cause(StrEnum):
    """Why an eviction did not happen."""

    BUDGET = "budget"
    STALE_BUDGET = "stale_budget"
    SEVERAL_BUDGETS = "several_budgets"
    REPLACED = "pod_replaced"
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
    reason = f"triggered by {move.profile}/{move.strategy}: {move.reason}"
    return await evict_pod(client, move.pod, move.uid, reason, grace_seconds)


async def evict_pod(client: Client, key: str, uid: str, reason: str, grace_seconds: int | None) -> Failure | None:
    """None if it was accepted. After NO_ANSWER it may have been.

    It is never sent twice: a second try could spend a budget again, and would act on an older check.
    """
    namespace, _, name = key.partition("/")
    annotations = {"reason": reason, "requested-by": "trimtab"}
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"namespace": namespace, "name": name, "annotations": annotations},
        "deleteOptions": {"preconditions": {"uid": uid}, "gracePeriodSeconds": grace_seconds},
    }
    try:
        await client.request("POST", PODS.path(key, "eviction"), eviction, retries=0)
    except ApiError as error:
        return Failure(_cause(error), error.message)
    except Unreachable as error:
        return Failure(Cause.NO_ANSWER, str(error))
    return None


def _cause(error: ApiError) -> Cause:
    if error.status == 429 and "Eviction triggered evacuation" in error.message:  # KubeVirt's webhook.
        return Cause.EVACUATING
    if error.status == 429 and ("DisruptionBudget" in error.causes or "disruption budget" in error.message):
        return Cause.BUDGET if error.retry_after is None else Cause.STALE_BUDGET
    if "more than one PodDisruptionBudget" in error.message:
        return Cause.SEVERAL_BUDGETS
    if error.status == 403 and "cannot create resource" in error.message:
        return Cause.FORBIDDEN
    if error.status == 409:  # The other conflict is a budget that kept changing under the server.
        return Cause.REPLACED if "UID" in error.message else Cause.STALE_BUDGET
    if not error.definite and "webhook" not in error.message:
        return Cause.NO_ANSWER
    return {404: Cause.GONE, 429: Cause.THROTTLED}.get(error.status, Cause.DENIED)
