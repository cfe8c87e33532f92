"""ResourceQuotas, and what a pod counts for in one."""

from collections.abc import Mapping
from typing import NamedTuple

from trimtab.objects.meta import FrozenMap, Stored, Wire, WireObject
from trimtab.objects.pod import Pod
from trimtab.objects.quantity import Quantity, in_units, read_milli
from trimtab.objects.selectors import Requirement

_ALSO_BARE = ("cpu", "memory", "ephemeral-storage")  # and huge pages: `cpu` means `requests.cpu`


class Traits(NamedTuple):
    """All that a quota's scopes ask of a pod."""

    priority_class: str
    best_effort: bool
    has_deadline: bool
    crosses_namespaces: bool

    @classmethod
    def of(cls, pod: Pod) -> "Traits":
        own = (pod.namespace,)
        crosses = any(term.namespaces != own or term.namespace_selector is not None for term in pod.affinity.terms)
        return cls(pod.priority_class, pod.qos == "BestEffort", pod.has_deadline, crosses)

    def within(self, scope: Requirement) -> bool:
        """A scope for other objects, such as VolumeAttributesClass, takes in no pod."""
        if scope.key == "PriorityClass":
            return scope.accepts(self.priority_class or None)
        return {
            "BestEffort": self.best_effort,
            "NotBestEffort": not self.best_effort,
            "Terminating": self.has_deadline,
            "NotTerminating": not self.has_deadline,
            "CrossNamespacePodAffinity": self.crosses_namespaces,
        }.get(scope.key, False)


class ResourceQuota(Stored, frozen=True):
    """Amounts are in the scheduler's units, under the names that `charge` gives."""

    hard: FrozenMap[int]
    used: FrozenMap[int]
    scopes: tuple[Requirement, ...]

    def covers(self, traits: Traits) -> bool:
        return all(map(traits.within, self.scopes))


def charge(requests: Mapping[str, int], limits: Mapping[str, int]) -> dict[str, int]:
    """What a pod that has not finished counts for."""
    amounts = {f"requests.{name}": amount for name, amount in requests.items() if name != "pods"}
    amounts |= {f"limits.{name}": limits[name] for name in _ALSO_BARE if name in limits}
    return amounts | {"pods": 1, "count/pods": 1}


def charge_of(pod: Pod) -> dict[str, int]:
    return {"count/pods": 1} if pod.finished else charge(pod.requests.held, pod.containers.limits)


class _Scope(Wire, frozen=True):
    scope_name: str = ""
    operator: str = "Exists"
    values: tuple[str, ...] | None = None


class _ScopeSelector(Wire, frozen=True):
    match_expressions: tuple[_Scope, ...] | None = None


class _Spec(Wire, frozen=True):
    hard: dict[str, Quantity] | None = None
    scopes: tuple[str, ...] | None = None
    scope_selector: _ScopeSelector | None = None


class _Status(Wire, frozen=True):
    hard: dict[str, Quantity] | None = None
    used: dict[str, Quantity] | None = None


class WireQuota(WireObject, frozen=True):
    spec: _Spec | None = None
    status: _Status | None = None


def read_quota(wire: WireQuota) -> ResourceQuota:
    """Admission enforces `status.hard`, which follows `spec.hard` a moment later. The lower of the two counts."""
    spec, status = wire.spec or _Spec(), wire.status or _Status()
    hard = [*_amounts(spec.hard, "spec.hard"), *_amounts(status.hard, "status.hard")]
    scopes = [*map(_Scope, spec.scopes or ()), *((spec.scope_selector or _ScopeSelector()).match_expressions or ())]
    return ResourceQuota(
        wire.metadata.key,
        FrozenMap(sorted(hard, reverse=True)),
        FrozenMap(_amounts(status.used, "status.used")),
        tuple(Requirement(each.scope_name, each.operator, each.values or ()) for each in scopes),
    )


def _amounts(quantities: Mapping[str, Quantity] | None, field: str) -> list[tuple[str, int]]:
    amounts = []
    for name, milli in read_milli(quantities, field, unchecked=True).items():
        full = f"requests.{name}" if name in _ALSO_BARE or name.startswith("hugepages-") else name
        unit = "cpu" if full in ("requests.cpu", "limits.cpu") else full
        amounts.append((full, in_units({unit: milli})[unit]))
    return amounts
