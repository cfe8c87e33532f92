"""A pod's claims: those that it names, those that its templates give it, and one for its extended resources."""

from collections.abc import Iterator
from typing import NamedTuple

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.objects.device_claims import Option, PodClaim, ResourceClaim
from trimtab.objects.pod import Pod
from trimtab.scheduling.devices.extended import extended_claims, leftover_claim
from trimtab.scheduling.framework import Unschedulable
from trimtab.scheduling.versions import Version


class Wanted(NamedTuple):
    name: str  # in the pod's spec
    claim: ResourceClaim


class Share(NamedTuple):
    """The claims that would have to be allocated on some of the nodes."""

    rows: Mask
    wanted: list[Wanted]


class Demand(NamedTuple):
    allocated: list[Wanted]
    shares: list[Share]  # several only where some nodes have an extended resource of their own
    leftover: ResourceClaim | None  # for extended resources, from an attempt that did not end in a binding


def demand_of(pod: Pod, cluster: Cluster, version: Version) -> Demand | None:
    """None if the pod needs no device. Raises Unschedulable if a claim or a class is not there to be used."""
    extended = extended_claims(pod, cluster, version)
    if not (pod.resource_claims or extended):
        return None
    entries = (each for each in pod.resource_claims if each.claim != "")
    claims = {each.claim.key: each for each in (Wanted(entry.name, _claim(entry, pod, cluster)) for entry in entries)}
    if not (claims or extended):
        return None
    allocated = [each for each in claims.values() if each.claim.allocation]
    open_ = [each for each in claims.values() if not each.claim.allocation]
    for each in open_:
        _check(each.claim, cluster)
    shares = [Share(rows, [*open_, Wanted("", claim)] if claim else open_) for rows, claim in extended]
    shares = [each for each in shares or [Share(cluster.columns.alive, open_)] if each.wanted]
    return Demand(allocated, shares, leftover_claim(pod, cluster) if extended else None)


def options_of(claim: ResourceClaim) -> Iterator[Option]:
    return (option for options in claim.spec.requests for option in options)


def _claim(entry: PodClaim, pod: Pod, cluster: Cluster) -> ResourceClaim:
    if entry.claim is None:
        return _supposed(entry, pod, cluster)
    claim = cluster.resource_claims.get(f"{pod.namespace}/{entry.claim}")
    if claim is None:
        raise Unschedulable(f'resourceclaim.resource.k8s.io "{entry.claim}" not found')
    if claim.deleted:
        raise Unschedulable(f'resourceclaim "{claim.name}" is being deleted')
    if entry.template and claim.owner_uid != pod.uid:
        raise Unschedulable(f"ResourceClaim {claim.key} was not created for pod {pod.key} (pod is not owner)")
    return claim


def _supposed(entry: PodClaim, pod: Pod, cluster: Cluster) -> ResourceClaim:
    """The claim that the controller will make. No real claim can have its name."""
    key = f"{pod.key}:{entry.name}"
    if (placed := cluster.resource_claims.get(key)) and placed.owner_uid == pod.uid:
        return placed
    if template := cluster.get("ResourceClaimTemplate", f"{pod.namespace}/{entry.template}"):
        return ResourceClaim(key, template.spec, owner_uid=pod.uid)
    raise Unschedulable(f'resourceclaimtemplate.resource.k8s.io "{entry.template}" not found')


def _check(claim: ResourceClaim, cluster: Cluster) -> None:
    if cluster.get("Allocating", claim.key):
        raise Unschedulable(f"resource claim {claim.key} is in the process of being allocated")
    if claim.spec.unmodelled:
        raise Unschedulable(f"resource claim {claim.key} uses {claim.spec.unmodelled}, which trimtab cannot allocate")
    for option in options_of(claim):
        if option.device_class not in cluster.device_classes:
            raise Unschedulable(f"request {option.name}: device class {option.device_class} does not exist")
