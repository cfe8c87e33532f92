"""Whether a pod that is evicted would be replaced. Unlike an outage, this harm does not end by itself."""

from itertools import chain

from trimtab.cluster.state import Cluster
from trimtab.descheduling.harm.quotas import quota_room
from trimtab.descheduling.workloads import is_released, is_static
from trimtab.objects.pod import Pod
from trimtab.objects.webhooks import PodWebhook
from trimtab.objects.workloads import Service

_INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"


def no_replacement(pod: Pod, cluster: Cluster) -> str | None:
    """Why the pod's controller could not replace it, if it were evicted now."""
    if pod.controller is None or pod.finished or pod.terminating or is_released(pod):
        return None
    reason = _from_job(pod, cluster) or _from_quota(pod, cluster) or _from_webhook(pod, cluster)
    return None if reason is None or is_static(pod) else reason


def no_room_for_extra(pod: Pod, cluster: Cluster) -> str | None:
    """Why a quota would refuse one more pod like this beside it."""
    room = quota_room(pod, cluster)
    return f"an extra pod would be refused: {room.reason}" if room and not room.pods else None


def _from_quota(pod: Pod, cluster: Cluster) -> str | None:
    room = quota_room(pod, cluster, once_gone=True)
    return f"its replacement would be refused: {room.reason}" if room and not room.pods else None


def _from_job(pod: Pod, cluster: Cluster) -> str | None:
    job = cluster.workload_of(pod)
    if job is None or (retries := job.retries) is None or job.stopped or job.deleted or retries.ignores_eviction:
        return None
    if retries.fatal_action:
        return f"the podFailurePolicy of Job {job.name} answers an eviction with {retries.fatal_action}"
    if retries.limit_per_index is not None:
        count = pod.annotations.get(_INDEX_FAILURES, "")
        failed = pod.renewals + (int(count) if count.isdecimal() and len(count) < 12 else 0)
        if failed >= retries.limit_per_index:
            return (
                f"its index of Job {job.name} has no retry left "
                f"(backoffLimitPerIndex {retries.limit_per_index}, {failed} failed)"
            )
    if retries.limit is None:
        return None
    # The status lacks the evictions of this plan, and may lack those of pods that still terminate.
    siblings = cluster.pods_of(pod.controller.uid) if pod.controller else ()
    failed = retries.failed + sum(each.renewals + (each.terminating and not each.finished) for each in siblings)
    if failed < retries.limit:
        return None
    return f"Job {job.name} has no retry left (backoffLimit {retries.limit}, {failed} failed or evicted)"


def _from_webhook(pod: Pod, cluster: Cluster) -> str | None:
    for webhook in cluster.admission.webhooks_served_in(pod.namespace):
        service: Service | None = cluster.get("Service", webhook.service)
        serves = service is not None and service.selector.matches(pod.labels)
        if service and serves and _guards(webhook, pod, cluster) and not _has_other_endpoint(service, pod, cluster):
            return (
                f"its replacement must pass the webhook {webhook.name}, which fails closed, "
                f"and no other Ready pod is behind Service {service.key} to answer"
            )
    return None


def _guards(webhook: PodWebhook, pod: Pod, cluster: Cluster) -> bool:
    """A webhook sees the template's labels, and maybe those that an earlier webhook adds."""
    workload = cluster.workload_of(pod)
    labels = (pod.labels, workload.template_labels) if workload and workload.template_labels else (pod.labels,)
    return webhook.namespaces.matches(cluster.namespace_labels(pod.namespace)) and any(
        map(webhook.pods.matches, labels)
    )


def _has_other_endpoint(service: Service, pod: Pod, cluster: Cluster) -> bool:
    """Siblings come first, since one of them nearly always answers it."""
    siblings, selector = cluster.pods_of(pod.controller.uid) if pod.controller else (), service.selector
    return any(
        each.namespace == pod.namespace
        and each.key != pod.key
        and each.ready
        and not (each.terminating or each.finished)
        and selector.matches(each.labels)
        for each in chain(siblings, cluster.pods.values())
    )
