"""What admission holds a new pod against, by namespace: quotas with their use, and webhooks."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from trimtab.objects.kinds import KubeObject
from trimtab.objects.pod import Pod
from trimtab.objects.quotas import ResourceQuota, Traits, charge_of
from trimtab.objects.webhooks import PodWebhook, WebhookConfiguration

_Charges = defaultdict[str, defaultdict[Traits, Counter[str]]]


class Admission:
    """Pods are added up only from the first question about a quota on, so a cluster without any pays nothing."""

    def __init__(self, pods: Mapping[str, Pod]) -> None:
        self._pods = pods
        self._quotas: dict[str, dict[str, ResourceQuota]] = {}
        self._webhooks: dict[str, dict[tuple[str, str, int], PodWebhook]] = {}
        self._charges: _Charges | None = None

    def quotas_in(self, namespace: str) -> Collection[ResourceQuota]:
        quotas = self._quotas.get(namespace)
        return [quotas[key] for key in sorted(quotas)] if quotas else ()

    def webhooks_served_in(self, namespace: str) -> Collection[PodWebhook]:
        webhooks = self._webhooks.get(namespace)
        return [webhooks[key] for key in sorted(webhooks)] if webhooks else ()

    def charged(self, quota: ResourceQuota, resource: str) -> int:
        """What the pods that the quota covers add up to. Its status may not show the latest of them."""
        if self._charges is None:
            self._charges = defaultdict(lambda: defaultdict(Counter))
            for pod in self._pods.values():
                self.change_pod(pod, 1)
        return sum(total[resource] for traits, total in self._charges[quota.namespace].items() if quota.covers(traits))

    def change_pod(self, pod: Pod, sign: int) -> None:
        if self._charges is not None:
            total = self._charges[pod.namespace][Traits.of(pod)]
            for resource, amount in charge_of(pod).items():
                total[resource] += sign * amount

    def change(self, changed: KubeObject, sign: int) -> None:
        if isinstance(changed, ResourceQuota):
            quotas = self._quotas.setdefault(changed.namespace, {})
            if sign > 0:
                quotas[changed.key] = changed
            else:
                del quotas[changed.key]
        elif isinstance(changed, WebhookConfiguration):
            for at, webhook in enumerate(changed.webhooks):
                served = self._webhooks.setdefault(webhook.service.partition("/")[0], {})
                if sign > 0:
                    served[changed.kind, changed.key, at] = webhook
                else:
                    del served[changed.kind, changed.key, at]
