"""What a profile's protections mean beyond its filters."""

import dataclasses
from collections.abc import Iterator

from msgspec.structs import replace

from trimtab.descheduling.eligibility.evictor import DefaultEvictor
from trimtab.descheduling.eligibility.marks import PROTECTION, Marks
from trimtab.descheduling.harm.data import MESH_VOLUMES, kept_volumes
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plugin import EvictionContext
from trimtab.descheduling.policy.reading import Policy, PolicyProfile
from trimtab.descheduling.strategies.node_taints import RemovePodsViolatingNodeTaints
from trimtab.descheduling.wording import count


def options_of(profile: PolicyProfile, options: PlanOptions) -> PlanOptions:
    """An outage is accepted if the flags or the profile ask for that, and neither forbids it."""
    evictors = (each.args for each in profile.filter if issubclass(each.plugin, DefaultEvictor))
    wishes = {options.allow_outage, *(not args.no_outage for args in evictors if args.no_outage is not None)} - {None}
    return dataclasses.replace(options, allow_outage=all(wishes) if wishes else None)


def marks_of(profile: PolicyProfile) -> Marks:
    evictors = (each.args for each in profile.filter if issubclass(each.plugin, DefaultEvictor))
    taints = (each.args for each in profile.deschedule if issubclass(each.plugin, RemovePodsViolatingNodeTaints))
    claimed = frozenset(name for args in taints for name in args.included_taints or ())
    return Marks(all(PROTECTION in args.protections() for args in evictors), claimed)


def scratch_volumes(policy: Policy) -> frozenset[str]:
    evictors = (each.args for profile in policy.profiles for each in profile.filter if each.plugin is DefaultEvictor)
    return frozenset(MESH_VOLUMES).union(*(args.scratch_volumes or () for args in evictors))


def scratch_advice(policy: Policy, context: EvictionContext) -> Iterator[str]:
    """Counts the pods that nothing protects but volumes which are known to be scratch."""
    local = [pod for pod in context.cluster.pods.values() if pod.volumes.local_storage and not pod.finished]
    for args in (each.args for profile in policy.profiles for each in profile.filter if each.plugin is DefaultEvictor):
        listed = args.scratch_volumes or ()
        wider = (*listed, *MESH_VOLUMES)
        strict, lenient = DefaultEvictor(args), DefaultEvictor(replace(args, scratch_volumes=wider))
        candidates = (pod for pod in local if kept_volumes(pod, args.scratch_volumes) and not kept_volumes(pod, wider))
        if held := [pod for pod in candidates if strict.filter(pod, context) and not lenient.filter(pod, context)]:
            names = {name for pod in held for name in pod.volumes.empty_dirs if name in MESH_VOLUMES}
            yield (
                f"Scratch volumes alone, such as a service mesh's, protect {count(len(held), 'pod')}. To let them "
                f"move, give DefaultEvictor the argument scratchVolumes: [{', '.join(sorted({*listed, *names}))}]."
            )
