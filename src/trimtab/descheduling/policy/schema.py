"""The fields of DeschedulerPolicy v1alpha2. Each plugin has the fields of its own arguments."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec

from trimtab.formats.spec import Spec
from trimtab.objects.selectors import parse_selector

API_VERSION = "descheduler/v1alpha2"

Count = Annotated[int, msgspec.Meta(ge=0)]


class SecretReference(Spec, frozen=True):
    namespace: str
    name: str

    def problems(self) -> Iterator[tuple[str, str]]:
        yield from ((field, "must not be empty") for field in ("namespace", "name") if not getattr(self, field))


class AuthToken(Spec, frozen=True):
    secret_reference: SecretReference


class Prometheus(Spec, frozen=True):
    url: str
    auth_token: AuthToken | None = None

    def problems(self) -> Iterator[tuple[str, str]]:
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            yield "url", "must begin with http:// or https:// and name a host"


class MetricsProvider(Spec, frozen=True):
    source: Literal["KubernetesMetrics", "Prometheus"]
    prometheus: Prometheus | None = None

    def problems(self) -> Iterator[tuple[str, str]]:
        if self.source == "Prometheus" and self.prometheus is None:
            yield "prometheus", "is required when the source is Prometheus"


class MetricsCollector(Spec, frozen=True):
    enabled: bool = False


class PluginSet(Spec, frozen=True):
    enabled: tuple[str, ...] = ()
    disabled: tuple[str, ...] = ()


class Plugins(Spec, frozen=True):
    deschedule: PluginSet = PluginSet()
    balance: PluginSet = PluginSet()
    filter: PluginSet = PluginSet()
    # Upstream's documentation has the first spelling of each pair, and its code the second.
    pre_eviction_filter: PluginSet = PluginSet()
    preevictionfilter: PluginSet = PluginSet()
    pre_sort: PluginSet = PluginSet()
    presort: PluginSet = PluginSet()
    sort: PluginSet = PluginSet()


class PluginConfig(Spec, frozen=True):
    name: str = ""
    args: Any = None


class ProfileFile(Spec, frozen=True):
    name: str = ""
    plugin_config: tuple[PluginConfig, ...] = ()
    plugins: Plugins = Plugins()


class PolicyFile(Spec, frozen=True):
    api_version: Literal["descheduler/v1alpha2"] = "descheduler/v1alpha2"
    kind: Literal["DeschedulerPolicy"] = "DeschedulerPolicy"
    metadata: Any = None
    profiles: tuple[ProfileFile, ...] = ()
    node_selector: str = ""
    max_no_of_pods_to_evict_per_node: Count | None = None
    max_no_of_pods_to_evict_per_namespace: Count | None = None
    max_no_of_pods_to_evict_total: Count | None = None
    eviction_failure_event_notification: bool = False
    grace_period_seconds: Count | None = None
    metrics_collector: MetricsCollector | None = None
    metrics_providers: tuple[MetricsProvider, ...] = ()

    def problems(self) -> Iterator[tuple[str, str]]:
        try:
            parse_selector(self.node_selector)
        except ValueError as error:
            yield "nodeSelector", str(error)
        sources = [provider.source for provider in self.metrics_providers]
        for index, source in enumerate(sources):
            if source in sources[:index]:
                yield f"metricsProviders[{index}].source", f"{source} is given twice"
        if "KubernetesMetrics" in sources and self.metrics_collector and self.metrics_collector.enabled:
            yield "metricsCollector", "cannot be combined with the KubernetesMetrics provider, which replaces it"
