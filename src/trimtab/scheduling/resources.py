"""What the two NodeResources plugins share: which resources count, and how they are weighted."""

from collections.abc import Iterator, Mapping, Sequence

from trimtab.formats.spec import Spec

BASIC = ("cpu", "memory", "ephemeral-storage")


class WeightedResource(Spec, frozen=True):
    name: str
    weight: int = 1  # 0 also means 1

    def problems(self) -> Iterator[tuple[str, str]]:
        if not 0 <= self.weight <= 100:
            yield "weight", "must be from 1 to 100"


CPU_AND_MEMORY = (WeightedResource("cpu"), WeightedResource("memory"))


def is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource and not resource.startswith("requests.")


def is_scalar(resource: str) -> bool:
    """Whether the scheduler tracks the resource, beyond the basic three."""
    return "/" in resource or resource.startswith(("hugepages-", "attachable-volumes-"))


def scored_for(resources: Sequence[WeightedResource], requests: Mapping[str, int]) -> list[WeightedResource]:
    """A GPU, say, counts only for pods that request one."""
    return [
        each
        for each in resources or CPU_AND_MEMORY
        if each.name in BASIC or (is_scalar(each.name) and requests.get(each.name))
    ]
