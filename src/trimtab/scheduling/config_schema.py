"""The fields of KubeSchedulerConfiguration v1, with kube-scheduler's defaults and validation."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any, Literal

import msgspec

from trimtab.formats.spec import Spec

API_VERSION = "kubescheduler.config.k8s.io/v1"
DEFAULT_SCHEDULER = "default-scheduler"

Percentage = Annotated[int, msgspec.Meta(ge=0, le=100)]
Positive = Annotated[int, msgspec.Meta(gt=0)]
Weight = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]


class LeaderElection(Spec, frozen=True):
    leader_elect: bool = True
    lease_duration: timedelta = timedelta(seconds=15)
    renew_deadline: timedelta = timedelta(seconds=10)
    retry_period: timedelta = timedelta(seconds=2)
    resource_lock: str = "leases"
    resource_name: str = "kube-scheduler"
    resource_namespace: str = "kube-system"

    def problems(self) -> Iterator[tuple[str, str]]:
        if not self.leader_elect:
            return
        if self.resource_lock != "leases":
            yield "resourceLock", "must be leases"
        if self.retry_period <= timedelta(0):
            yield "retryPeriod", "must be longer than zero"
        if self.renew_deadline <= self.retry_period:
            yield "renewDeadline", "must be longer than retryPeriod"
        if self.lease_duration <= self.renew_deadline:
            yield "leaseDuration", "must be longer than renewDeadline"


class ClientConnection(Spec, frozen=True):
    kubeconfig: str = ""
    accept_content_types: str = ""
    content_type: str = ""
    qps: float = 0  # 0: not set; below 0: no limit
    burst: Annotated[int, msgspec.Meta(ge=0)] = 0


class ExtenderTls(Spec, frozen=True):
    """The `_data` fields are base64, as in the file."""

    insecure: bool = False
    server_name: str = ""
    cert_file: str = ""
    key_file: str = ""
    ca_file: str = ""
    cert_data: str = ""
    key_data: str = ""
    ca_data: str = ""


class ManagedResource(Spec, frozen=True):
    name: str
    ignored_by_scheduler: bool = False

    def problems(self) -> Iterator[tuple[str, str]]:
        if "/" not in self.name or "kubernetes.io/" in self.name or self.name.startswith("requests."):
            yield "name", f"{self.name!r} is not an extended resource, such as example.com/gpu"


class ExtenderConfig(Spec, frozen=True):
    url_prefix: str
    filter_verb: str = ""
    prioritize_verb: str = ""
    preempt_verb: str = ""
    bind_verb: str = ""
    weight: int = 0
    enable_https: bool = msgspec.field(default=False, name="enableHTTPS")
    tls_config: ExtenderTls | None = None
    http_timeout: timedelta = timedelta(seconds=5)
    node_cache_capable: bool = False
    managed_resources: tuple[ManagedResource, ...] = ()
    ignorable: bool = False

    def problems(self) -> Iterator[tuple[str, str]]:
        if self.prioritize_verb and self.weight <= 0:
            yield "weight", "must be above 0 when there is a prioritizeVerb"


class PluginEntry(Spec, frozen=True):
    name: str = ""
    weight: Weight = 0


class PluginSet(Spec, frozen=True):
    enabled: tuple[PluginEntry, ...] = ()
    disabled: tuple[PluginEntry, ...] = ()


class Plugins(Spec, frozen=True):
    pre_enqueue: PluginSet = PluginSet()
    queue_sort: PluginSet = PluginSet()
    pre_filter: PluginSet = PluginSet()
    filter: PluginSet = PluginSet()
    post_filter: PluginSet = PluginSet()
    pre_score: PluginSet = PluginSet()
    score: PluginSet = PluginSet()
    reserve: PluginSet = PluginSet()
    permit: PluginSet = PluginSet()
    pre_bind: PluginSet = PluginSet()
    bind: PluginSet = PluginSet()
    post_bind: PluginSet = PluginSet()
    multi_point: PluginSet = PluginSet()
    placement_generate: PluginSet = PluginSet()
    placement_score: PluginSet = PluginSet()
    pod_group_post_filter: PluginSet = PluginSet()

    def by_point(self) -> dict[str, PluginSet]:
        return dict(zip(self.__struct_encode_fields__, msgspec.structs.astuple(self), strict=True))


class PluginConfig(Spec, frozen=True):
    name: str = ""
    args: Any = None


class ProfileFile(Spec, frozen=True):
    scheduler_name: str | None = None
    percentage_of_nodes_to_score: Percentage | None = None
    plugins: Plugins = Plugins()
    plugin_config: tuple[PluginConfig, ...] = ()


class ConfigFile(Spec, frozen=True):
    api_version: Literal["kubescheduler.config.k8s.io/v1"] = "kubescheduler.config.k8s.io/v1"
    kind: Literal["KubeSchedulerConfiguration"] = "KubeSchedulerConfiguration"
    metadata: Any = None
    parallelism: Positive = 16
    leader_election: LeaderElection = LeaderElection()
    client_connection: ClientConnection = ClientConnection()
    enable_profiling: bool = True
    enable_contention_profiling: bool = True
    percentage_of_nodes_to_score: Percentage = 0
    pod_initial_backoff_seconds: Positive = 1
    pod_max_backoff_seconds: int = 10
    profiles: tuple[ProfileFile, ...] = ()
    extenders: tuple[ExtenderConfig, ...] = ()
    delay_cache_until_active: bool = False

    def problems(self) -> Iterator[tuple[str, str]]:
        if self.pod_max_backoff_seconds < self.pod_initial_backoff_seconds:
            yield "podMaxBackoffSeconds", "must be at least podInitialBackoffSeconds"
        yield from self._name_problems()
        yield from self._extender_problems()

    def _name_problems(self) -> Iterator[tuple[str, str]]:
        seen = set()
        for index, name in enumerate(profile.scheduler_name for profile in self.profiles):
            if name == "" or (name is None and len(self.profiles) > 1):
                yield f"profiles[{index}].schedulerName", "is required; only a lone profile may leave it out"
            elif name in seen:
                yield f"profiles[{index}].schedulerName", f"{name!r} is the name of an earlier profile"
            seen.add(name)

    def _extender_problems(self) -> Iterator[tuple[str, str]]:
        binders = [index for index, extender in enumerate(self.extenders) if extender.bind_verb]
        for index in binders[1:]:
            yield f"extenders[{index}].bindVerb", "only one extender can bind"
        seen = set()
        for index, extender in enumerate(self.extenders):
            for resource in extender.managed_resources:
                if resource.name in seen:
                    yield f"extenders[{index}].managedResources", f"{resource.name!r} is managed twice"
                seen.add(resource.name)
