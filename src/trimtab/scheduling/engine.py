"""The placement engine: a scheduler configuration, ready to say where pods go."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from msgspec.structs import replace

from trimtab.cluster.state import Cluster
from trimtab.objects.device_claims import ResourceClaim
from trimtab.objects.kinds import Kind, KubeObject
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.rules import Spread
from trimtab.scheduling.config import DEFAULT_SCHEDULER, SchedulerConfig, default_scheduler_config
from trimtab.scheduling.contract import FAULTS, failure
from trimtab.scheduling.decision import Decision
from trimtab.scheduling.devices.doubts import device_doubt
from trimtab.scheduling.doubts import compared_taint, unchecked_features, unmodelled
from trimtab.scheduling.framework import Unschedulable
from trimtab.scheduling.plugins.pod_topology_spread import PodTopologySpread
from trimtab.scheduling.profile import Profile
from trimtab.scheduling.versions import TESTED, Version

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class Placement(NamedTuple):
    pod: Pod
    node: str | None
    message: str | None = None
    victims: tuple[Pod, ...] = ()  # preempted to make room on `node`

    def to_document(self) -> dict[str, Any]:
        victims = [victim.key for victim in self.victims]
        return {"pod": self.pod.key, "node": self.node, "message": self.message, "victims": victims}


class Engine:
    """Holds no cluster state, so one engine serves any number of clusters and threads."""

    def __init__(self, config: SchedulerConfig | None = None, version: Version | None = None) -> None:
        self.assumed = config is None  # no configuration was given, so the default one stands in
        self.config = config or default_scheduler_config()
        self.version = version or Version()
        self.profiles = {each.name: Profile(each, self.version) for each in self.config.profiles}
        self._fallback = self.profiles.get(DEFAULT_SCHEDULER) or Profile(
            default_scheduler_config().profiles[0], self.version
        )

    @property
    def warnings(self) -> list[str]:
        warnings = list(self.config.warnings)
        if not self.version.tested:
            tested = ", ".join(f"1.{minor}" for minor in TESTED)
            warnings.append(
                f"Scores are checked against kube-scheduler {tested}; for {self.version} they are estimates."
            )
        return warnings

    @property
    def kinds(self) -> set[Kind]:
        """The further kinds that its plugins read."""
        return {kind for profile in self.profiles.values() for each in profile.plugins.values() for kind in each.kinds}

    def profile_for(self, pod: Pod) -> Profile:
        """The pod's profile. For a scheduler that is not configured, the default one stands in: see `doubt`."""
        return self.profiles.get(pod.scheduler_name, self._fallback)

    def doubt(self, pod: Pod, cluster: Cluster | None = None) -> str | None:
        """Why the pod's real scheduler may decide otherwise than the engine, if it may. Claims need `cluster`."""
        if why := unmodelled(pod) or unchecked_features(pod, self.version):
            return why
        profile = self.profiles.get(pod.scheduler_name)
        if profile is None:
            return f"the configuration of its scheduler, {pod.scheduler_name!r}, is not known"
        if profile.config.unknown:
            return f"profile {profile.name!r} has plugins that trimtab lacks: {', '.join(profile.config.unknown)}"
        for extender in self.config.extenders:
            managed = [each.name for each in extender.managed_resources]
            if not managed or any(name in pod.requests.wanted for name in managed):
                return "its scheduler asks an extender, which is never called for a prediction"
        return device_doubt(pod, cluster, profile, self.version)

    def doubts(self, pods: Iterable[Pod], cluster: Cluster | None = None) -> list[str]:
        """A warning for each kind of doubt about these pods."""
        doubted: dict[str, list[str]] = {}
        for pod in pods:
            if why := self.doubt(pod, cluster) or (cluster and compared_taint(pod, cluster, self.version)):
                doubted.setdefault(why, []).append(pod.key)
        return [
            f"The result for {min(keys)}{f' (and {len(keys) - 1:,} more)' if keys[1:] else ''} is unverified: {why}."
            for why, keys in sorted(doubted.items())
        ]

    def decide(self, pod: Pod, cluster: Cluster, *, preempt: bool = True) -> Decision:
        """Where a pod that holds no room would go. Changes nothing. Raises PluginError."""
        return self.profile_for(pod).decide(pod, cluster, preempt=preempt)

    def explain(self, pod: Pod, cluster: Cluster) -> Decision:
        """`decide`, for any pod. One that is already bound is decided afresh, as if it were gone."""
        if not pod.node_name:
            return self.decide(pod, cluster)
        with cluster.trial():
            cluster.remove("Pod", pod.key)
            return self.decide(pod.renewed(pod.name, pod.uid, pod.created), cluster)

    def assume(self, pod: Pod, node: str, cluster: Cluster) -> Pod:
        """Puts the pod on the node, with its volumes and devices. Raises Unschedulable if a plugin refuses."""
        bound = pod.changed(node_name=node, nominated_node="")
        changed: list[KubeObject] = [*self.profile_for(pod).reserve(pod, node, cluster), bound]
        for each in changed:
            cluster.put(each)
        return bound

    def queue_key(self, pod: Pod) -> tuple[Any, ...]:
        """Every profile sorts the queue alike."""
        for plugin in next(iter(self.profiles.values())).at["queueSort"]:
            try:
                return tuple(plugin.queue_key(pod))
            except FAULTS as error:
                raise failure(plugin, "queue_key", error) from error
        return (-pod.priority,)

    def queue(self, cluster: Cluster) -> list[Pod]:
        """The waiting pods, in the order in which they would be tried."""
        return sorted(
            cluster.waiting.values(), key=lambda pod: (self.queue_key(pod), pod.created or _LONG_AGO, pod.key)
        )

    def place(self, cluster: Cluster, *, preempt: bool = True) -> Iterator[Placement]:
        """Schedules the waiting pods in the cluster that it is given, each seeing those before it."""
        for pod in self.queue(cluster):
            yield self.place_one(pod, cluster, preempt=preempt)

    def place_one(self, pod: Pod, cluster: Cluster, *, preempt: bool = True) -> Placement:
        """Victims of preemption are removed at once, where a real cluster would wait for them to terminate."""
        if reason := self.profile_for(pod).held_back(pod):
            return Placement(pod, None, reason)
        decision = self.decide(pod, cluster, preempt=preempt)
        if claim := decision.deallocation:
            with cluster.trial() as trial:
                _deallocate(claim, cluster)
                if (placement := self.place_one(pod, cluster, preempt=preempt)).node:
                    trial.keep()
                return placement
        node, victims = decision.preemption[:2] if decision.preemption else (decision.node, ())
        if node is None:
            return Placement(pod, None, decision.message)
        try:
            self.assume(pod, node, cluster)
        except Unschedulable as refusal:
            return Placement(pod, None, str(refusal))
        for victim in victims:
            cluster.remove("Pod", victim.key)
        return Placement(pod, node, None, victims)

    def spread_of(self, pod: Pod, cluster: Cluster) -> tuple[Spread, ...]:
        """The pod's topology spread constraints, or else its profile's defaults, with their final selectors."""
        plugin = self.profile_for(pod).plugins.get(PodTopologySpread.name)
        return plugin.constraints(pod, cluster) if isinstance(plugin, PodTopologySpread) else ()


def _deallocate(claim: ResourceClaim, cluster: Cluster) -> None:
    if claim.for_extended_resources:
        cluster.remove(claim.kind, claim.key)
    else:
        cluster.put(replace(claim, allocation=None, consumers=()))
