"""The admission webhooks without whose answer no pod is created."""

from typing import NamedTuple

from trimtab.objects.meta import Stored, Wire, WireObject
from trimtab.objects.selectors import EVERYTHING, LabelSelector, Selector, read_selector

_PODS = frozenset({"pods", "pods/*", "*", "*/*"})


class PodWebhook(NamedTuple):
    name: str
    service: str  # its key
    namespaces: Selector
    pods: Selector


class WebhookConfiguration(Stored, frozen=True):
    """Keeps only the webhooks that fail closed on a pod's creation, and that a Service of the cluster answers."""

    configuration_kind: str
    webhooks: tuple[PodWebhook, ...]

    @property
    def kind(self) -> str:
        return self.configuration_kind


class _Rule(Wire, frozen=True):
    operations: tuple[str, ...] | None = None
    api_groups: tuple[str, ...] | None = None
    api_versions: tuple[str, ...] | None = None
    resources: tuple[str, ...] | None = None
    scope: str | None = None

    def covers_new_pods(self) -> bool:
        asked = (self.operations, "CREATE"), (self.api_groups, ""), (self.api_versions, "v1")
        return (
            all({"*", value}.intersection(listed or ()) for listed, value in asked)
            and not _PODS.isdisjoint(self.resources or ())
            and self.scope != "Cluster"
        )


class _Service(Wire, frozen=True):
    namespace: str = ""
    name: str = ""


class _ClientConfig(Wire, frozen=True):
    service: _Service | None = None


class _Webhook(Wire, frozen=True):
    name: str = ""
    failure_policy: str | None = None
    client_config: _ClientConfig | None = None
    rules: tuple[_Rule, ...] | None = None
    namespace_selector: LabelSelector | None = None
    object_selector: LabelSelector | None = None


class WireWebhooks(WireObject, frozen=True):
    webhooks: tuple[_Webhook, ...] | None = None


def read_webhooks(kind: str, wire: WireWebhooks) -> WebhookConfiguration:
    """`matchConditions` are taken to match: they can ask who creates the pod, which is not known here."""
    webhooks = tuple(
        PodWebhook(
            each.name,
            f"{service.namespace}/{service.name}",
            _selector(each.namespace_selector, f"webhooks[{at}].namespaceSelector"),
            _selector(each.object_selector, f"webhooks[{at}].objectSelector"),
        )
        for at, each in enumerate(wire.webhooks or ())
        if (service := (each.client_config or _ClientConfig()).service)
        and each.failure_policy != "Ignore"
        and any(rule.covers_new_pods() for rule in each.rules or ())
    )
    return WebhookConfiguration(wire.metadata.name, kind, webhooks)


def _selector(wire: LabelSelector | None, field: str) -> Selector:
    return EVERYTHING if wire is None else read_selector(wire, field)
