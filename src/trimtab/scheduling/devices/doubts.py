"""When the real scheduler may give a pod other devices than the engine would, or the engine cannot know."""

from collections.abc import Iterator
from functools import partial

from trimtab.cluster.state import Cluster
from trimtab.objects.device_claims import ClaimSpec, Option
from trimtab.objects.pod import Pod
from trimtab.scheduling.devices.cel import compile_fault
from trimtab.scheduling.devices.extended import extended_claims, served
from trimtab.scheduling.devices.selecting import Match, matches
from trimtab.scheduling.profile import Profile
from trimtab.scheduling.versions import Version

_HOW = "deviceclasses, resourceslices, resourceclaims and resourceclaimtemplates must be in the dump, or readable"


def device_doubt(pod: Pod, cluster: Cluster | None, profile: Profile, version: Version) -> str | None:
    if cluster is None:
        return "it has resource claims, and no cluster was given to look them up in" if pod.resource_claims else None
    extended = [claim.spec for _, claim in extended_claims(pod, cluster, version) if claim]
    if not (pod.resource_claims or extended):
        return None
    return next(_doubts(pod, extended, cluster, profile, version), None)


def _doubts(pod: Pod, specs: list[ClaimSpec], cluster: Cluster, profile: Profile, version: Version) -> Iterator[str]:
    if not version.has_dynamic_resources:
        yield f"it has resource claims, which trimtab allocates only from Kubernetes 1.34, not on {version}"
    if not profile.allocates_devices:
        yield f"it needs devices, and profile {profile.name!r} does not run DynamicResources"
    if not (cluster.device_classes and cluster.all("ResourceSlice")):
        yield f"it has resource claims, and no devices are known ({_HOW})"
    if specs and (scored := _scored_resources(profile) & served(cluster, version).keys() & pod.requests.wanted.keys()):
        yield f"its profile scores {min(scored)}, which trimtab does not count where devices serve it"
    for entry in pod.resource_claims:
        claim = cluster.resource_claims.get(f"{pod.namespace}/{entry.claim}")
        template = cluster.get("ResourceClaimTemplate", f"{pod.namespace}/{entry.template}")
        if pod.node_name and entry.claim and not claim:
            yield f"its ResourceClaim {entry.claim} is not known ({_HOW})"
        if entry.template and not template and (pod.node_name or not claim):
            yield f"its ResourceClaimTemplate {entry.template} is not known ({_HOW})"
        specs += (each.spec for each in (claim, template) if each)
    for spec in specs:
        yield from _about_spec(spec, cluster)


def _scored_resources(profile: Profile) -> set[str]:
    args = profile.config.args
    lists = getattr(args.get("NodeResourcesFit"), "scoring_strategy", None), args.get("NodeResourcesBalancedAllocation")
    return {each.name for listed in lists for each in getattr(listed, "resources", ())}


def _about_spec(spec: ClaimSpec, cluster: Cluster) -> Iterator[str]:
    if spec.unmodelled:
        yield f"its claim uses {spec.unmodelled}, which trimtab does not model"
    if any(option.count is None for options in spec.requests for option in options[1:]):
        yield "its claim asks for all devices in a later option of a list, which kube-scheduler mixes up with the first"
    for option in (option for options in spec.requests for option in options):
        key = "doubt", option, cluster.revision("DeviceClass")
        if doubt := cluster.devices.stock.cached(key, partial(_about_option, option, cluster)):
            yield doubt


def _about_option(option: Option, cluster: Cluster) -> str | None:
    if (device_class := cluster.device_classes.get(option.device_class)) is None:
        return None
    for expression in (*device_class.selectors, *option.selectors):
        if fault := compile_fault(expression):
            return f"a selector of its request {option.name} cannot be run: {fault.cause}"
    stock = cluster.devices.stock
    for slot in (matches(option, device_class, stock) != Match.NO).nonzero()[0].tolist():
        if field := stock.devices[slot].unmodelled:
            return f"its request {option.name} selects devices with {field}, which trimtab does not model"
    return None
