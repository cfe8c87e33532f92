"""What stands over pods: their controllers, Services and disruption budgets."""

from typing import NamedTuple

from trimtab.objects.meta import NO_LABELS, Int32, Labels, Owner, Stored, Wire, WireObject, controller_of, labels_of
from trimtab.objects.podspec.template import Template, WireTemplateSpec, read_template
from trimtab.objects.selectors import NOTHING, LabelSelector, Selector, read_selector

_STOPS = ("Complete", "SuccessCriteriaMet", "Suspended")  # a Job that fails may have been made to by an eviction
_BACKOFF_LIMIT = 6
_KILLED = (137, 143)  # the exit codes after SIGKILL and SIGTERM


class Retries(NamedTuple):
    """How many failed pods a Job puts up with. An evicted pod is one, under either restartPolicy."""

    limit: int | None  # backoffLimit
    limit_per_index: int | None
    failed: int
    ignores_eviction: bool
    fatal_action: str  # FailJob or FailIndex, if its podFailurePolicy may answer an eviction so


class Workload(Stored, frozen=True):
    """A ReplicaSet, ReplicationController, StatefulSet or Job."""

    workload_kind: str
    uid: str
    controller: Owner | None  # a Deployment or CronJob, say
    deleted: bool
    selector: Selector
    replicas: int  # wanted
    ready_replicas: int | None  # None if there is no status
    observed: bool  # its controller has seen the present spec
    updating: bool  # a StatefulSet with pods of an older revision
    update_revision: str
    failing: bool  # its pods are being refused, by a quota or a webhook, say
    stopped: bool  # a Job that has succeeded or is suspended
    ordered: bool  # a StatefulSet under OrderedReady
    ignores_disruption: bool  # a Job whose podFailurePolicy does not count evictions
    pinned_node: str  # the template's nodeName: new pods never meet a scheduler
    gated: bool  # the template has scheduling gates
    template: Template | None = None  # only while it may make pods
    min_ready_seconds: int = 0
    annotations: Labels = NO_LABELS  # only those that its pods inherit
    template_labels: Labels = NO_LABELS  # empty if unknown
    retries: Retries | None = None  # of a Job

    @property
    def kind(self) -> str:
        return self.workload_kind


class _PodSpec(WireTemplateSpec, frozen=True):
    node_name: str | None = None
    scheduling_gates: tuple[Wire, ...] | None = None


class _TemplateMeta(Wire, frozen=True):
    labels: dict[str, str | None] | None = None


class _Template(Wire, frozen=True):
    metadata: _TemplateMeta | None = None
    spec: _PodSpec | None = None


class _Condition(Wire, frozen=True):
    type: str = ""
    status: str | None = None


class _ExitCodes(Wire, frozen=True):
    operator: str = "In"
    values: tuple[int, ...] | None = None


class _FailureRule(Wire, frozen=True):
    action: str = ""
    on_pod_conditions: tuple[_Condition, ...] | None = None
    on_exit_codes: _ExitCodes | None = None

    def matches_disruption(self) -> bool:
        conditions = self.on_pod_conditions or ()
        return any(each.type == "DisruptionTarget" and each.status in (None, "True") for each in conditions)

    def may_match_kill(self) -> bool:
        codes = self.on_exit_codes
        return codes is not None and any((code in (codes.values or ())) == (codes.operator == "In") for code in _KILLED)


class _FailurePolicy(Wire, frozen=True):
    rules: tuple[_FailureRule, ...] | None = None

    def ignores_disruption(self) -> bool:
        """The first rule that matches decides, and an earlier one on exit codes could match the eviction's kill."""
        for rule in self.rules or ():
            if rule.matches_disruption():
                return rule.action == "Ignore"
            if not rule.on_pod_conditions and rule.action != "Ignore":
                return False
        return False

    def ignores_eviction(self) -> bool:
        """Unlike `ignores_disruption`, it looks past a rule on exit codes that no kill gives."""
        for rule in self.rules or ():
            if rule.matches_disruption() or (rule.may_match_kill() and rule.action != "Ignore"):
                return rule.action == "Ignore"
        return False

    def fatal_action(self) -> str:
        for rule in self.rules or ():
            if rule.action in ("FailJob", "FailIndex") and (rule.matches_disruption() or rule.may_match_kill()):
                return rule.action
            if rule.matches_disruption():
                break
        return ""


class _CommonSpec(Wire, frozen=True):
    replicas: Int32 | None = None
    template: _Template | None = None
    min_ready_seconds: Int32 | None = None
    pod_management_policy: str | None = None
    pod_failure_policy: _FailurePolicy | None = None
    backoff_limit: Int32 | None = None
    backoff_limit_per_index: Int32 | None = None


class _Spec(_CommonSpec, frozen=True):
    selector: LabelSelector | None = None


class _PlainSpec(_CommonSpec, frozen=True):
    selector: dict[str, str | None] | None = None


class _Uncounted(Wire, frozen=True):
    failed: tuple[str, ...] | None = None


class _Status(Wire, frozen=True):
    failed: int | None = None
    uncounted_terminated_pods: _Uncounted | None = None
    observed_generation: int | None = None
    replicas: int | None = None
    ready_replicas: int = 0
    updated_replicas: int = 0
    current_revision: str = ""
    update_revision: str = ""
    conditions: tuple[_Condition, ...] | None = None


class WireWorkload(WireObject, frozen=True):
    spec: _Spec | None = None
    status: _Status | None = None


class WirePlainSelector(WireObject, frozen=True):
    """A Service or ReplicationController, whose selector is a plain map."""

    spec: _PlainSpec | None = None
    status: _Status | None = None


def read_workload(kind: str, wire: WireWorkload | WirePlainSelector) -> Workload:
    meta, spec, status = wire.metadata, wire.spec or _Spec(), wire.status or _Status()
    if isinstance(spec, _Spec):
        selector = read_selector(spec.selector, "spec.selector")
    else:
        selector = Selector.of(labels_of(spec.selector)) if spec.selector else NOTHING
    template = (spec.template and spec.template.spec) or _PodSpec()
    return Workload(
        key=meta.key,
        workload_kind=kind,
        uid=meta.uid or f"{kind}/{meta.key}",
        controller=controller_of(meta.owner_references or ()),
        deleted=meta.deletion_timestamp is not None,
        selector=selector,
        replicas=1 if spec.replicas is None else spec.replicas,
        ready_replicas=None if status.replicas is None else status.ready_replicas,
        observed=status.observed_generation is None or status.observed_generation >= (meta.generation or 0),
        # Under OnDelete, currentRevision never catches up, so the count of updated pods has the last word.
        updating=status.current_revision != status.update_revision and status.updated_replicas < (status.replicas or 0),
        update_revision=status.update_revision,
        failing=_Condition("ReplicaFailure", "True") in (status.conditions or ()),
        stopped=any(_Condition(each, "True") in (status.conditions or ()) for each in _STOPS),
        ordered=kind == "StatefulSet" and spec.pod_management_policy != "Parallel",
        ignores_disruption=spec.pod_failure_policy is not None and spec.pod_failure_policy.ignores_disruption(),
        pinned_node=template.node_name or "",
        gated=bool(template.scheduling_gates),
        template=read_template(template, meta.namespace or "default") if spec.replicas != 0 else None,
        min_ready_seconds=spec.min_ready_seconds or 0,
        annotations=meta.inherited,
        template_labels=labels_of(((spec.template and spec.template.metadata) or _TemplateMeta()).labels),
        retries=_retries(spec, status) if kind == "Job" else None,
    )


def _retries(spec: _CommonSpec, status: _Status) -> Retries:
    per_index, uncounted = spec.backoff_limit_per_index, status.uncounted_terminated_pods or _Uncounted()
    policy = spec.pod_failure_policy or _FailurePolicy()
    return Retries(
        limit=_BACKOFF_LIMIT if spec.backoff_limit is None and per_index is None else spec.backoff_limit,
        limit_per_index=per_index,
        failed=(status.failed or 0) + len(uncounted.failed or ()),
        ignores_eviction=policy.ignores_eviction(),
        fatal_action=policy.fatal_action(),
    )


class Service(Stored, frozen=True):
    selects: Labels  # empty if it has no selector

    @property
    def selector(self) -> Selector:
        return Selector.of(self.selects) if self.selects else NOTHING


def read_service(wire: WirePlainSelector) -> Service:
    return Service(wire.metadata.key, labels_of(wire.spec.selector if wire.spec else None))


class PodDisruptionBudget(Stored, frozen=True):
    selector: Selector  # an empty one covers its whole namespace
    min_available: int | str | None
    max_unavailable: int | str | None
    always_allow_unhealthy: bool
    has_status: bool
    observed: bool  # the status describes the present spec
    disruptions_allowed: int
    current_healthy: int
    desired_healthy: int
    expected_pods: int
    disrupted_pods: frozenset[str]  # names of pods whose eviction is already counted


class _BudgetSpec(Wire, frozen=True):
    selector: LabelSelector | None = None
    min_available: int | str | None = None
    max_unavailable: int | str | None = None
    unhealthy_pod_eviction_policy: str | None = None


class _BudgetStatus(Wire, frozen=True):
    observed_generation: int = 0
    disruptions_allowed: Int32 | None = None
    current_healthy: int = 0
    desired_healthy: int = 0
    expected_pods: int = 0
    disrupted_pods: dict[str, str | None] | None = None


class WireBudget(WireObject, frozen=True):
    spec: _BudgetSpec | None = None
    status: _BudgetStatus | None = None


def read_budget(wire: WireBudget) -> PodDisruptionBudget:
    spec, status = wire.spec or _BudgetSpec(), wire.status or _BudgetStatus()
    return PodDisruptionBudget(
        key=wire.metadata.key,
        selector=read_selector(spec.selector, "spec.selector"),
        min_available=spec.min_available,
        max_unavailable=spec.max_unavailable,
        always_allow_unhealthy=spec.unhealthy_pod_eviction_policy == "AlwaysAllow",
        has_status=status.disruptions_allowed is not None,
        observed=status.observed_generation >= (wire.metadata.generation or 0),
        disruptions_allowed=status.disruptions_allowed or 0,
        current_healthy=status.current_healthy,
        desired_healthy=status.desired_healthy,
        expected_pods=status.expected_pods,
        disrupted_pods=frozenset(status.disrupted_pods or ()),
    )
