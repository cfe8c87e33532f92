"""What Kubernetes' claim controller does when a pod is gone, for a cluster in which a plan removes it."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from trimtab.objects.device_claims import ResourceClaim
from trimtab.objects.meta import Stored


class Released(Stored, frozen=True):
    """A removed pod's claims as they were, under its UID. A plan may put the pod back, as it is while it terminates."""

    node: str
    claims: tuple[ResourceClaim, ...]


def without(uid: str, claim: ResourceClaim) -> ResourceClaim | None:
    """The claim once this pod has gone: freed with its last consumer, and deleted with its owner."""
    if others := tuple(each for each in claim.consumers if each.uid != uid):
        return replace(claim, consumers=others)
    return None if claim.owner_uid == uid else replace(claim, consumers=(), allocation=None)


def restored(released: Released, claims: Mapping[str, ResourceClaim]) -> Iterator[ResourceClaim]:
    for before in released.claims:
        own = tuple(each for each in before.consumers if each.uid == released.key)
        current = claims.get(before.key)
        if current and current.allocation:
            yield replace(current, consumers=(*current.consumers, *own))
        else:
            yield replace(before, consumers=own)
