"""Where a kind of object lives on the API server."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from trimtab.objects.kinds import ADMISSION_KINDS, AUTOSCALERS, KINDS, DeviceKind, Kind, OptionalKind


@dataclass(frozen=True, slots=True)
class Resource:
    kind: str
    api_version: str
    plural: str
    field_selector: str = ""
    """Narrows lists and watches."""
    optional: bool = False
    """A custom resource that a cluster may not have. It then counts as empty."""
    dispensable: bool = False
    """It also counts as empty without the right to read it."""

    @classmethod
    def of(cls, kind: Kind, field_selector: str = "") -> Self:
        optional, dispensable = kind.id not in KINDS, isinstance(kind, DeviceKind | OptionalKind)
        return cls(kind.id, kind.api_version, kind.plural, field_selector, optional, dispensable)

    def is_excused_by(self, status: int) -> bool:
        """Whether a read that is answered so means that there is nothing to see, and is no failure."""
        return (status == 404 and self.optional) or (status == 403 and self.dispensable)

    def path(self, key: str = "", subresource: str = "") -> str:
        """The path of "namespace/name" or "name"; of one namespace's collection for "namespace/"; else of all."""
        namespace, _, name = key.rpartition("/")
        root = f"/apis/{self.api_version}" if "/" in self.api_version else f"/api/{self.api_version}"
        scope = f"/namespaces/{namespace}" if namespace else ""
        return (
            f"{root}{scope}/{self.plural}" + (f"/{name}" if name else "") + (f"/{subresource}" if subresource else "")
        )

    def __str__(self) -> str:
        """As kubectl and RBAC messages spell it: "replicasets.apps"."""
        return f"{self.plural}.{self.api_version.rpartition('/')[0]}".rstrip(".")


def unchecked_admission(withheld: Iterable[Resource]) -> list[str]:
    """Notes on what to grant, if quotas, webhook configurations or autoscalers are among the resources."""
    plurals = {each.kind: each.plural for each in withheld}
    risks = {
        "a pod may be evicted whose replacement they would refuse": [kind.id for kind in ADMISSION_KINDS],
        "a surge may make one of them add replicas": [AUTOSCALERS.id],
    }
    return [
        f"Cannot list {', '.join(names)}, so {risk}. Grant the rights to list and watch them in all namespaces."
        for risk, kinds in risks.items()
        if (names := sorted(plurals[kind] for kind in kinds if kind in plurals))
    ]


PODS = Resource.of(KINDS["Pod"])
CONFIG_MAPS = Resource("ConfigMap", "v1", "configmaps")
EVENTS = Resource("Event", "events.k8s.io/v1", "events")
LEASES = Resource("Lease", "coordination.k8s.io/v1", "leases")
