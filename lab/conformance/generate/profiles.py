"""Scheduler profiles: every plugin's arguments, and the ways to turn plugins on and off."""

from lab.conformance.generate import nodes, rules
from lab.conformance.generate.dice import FPGA, GPU, HUGEPAGES, Dice, present
from lab.controlplane import Object

_RESOURCES = ("cpu", "memory", "ephemeral-storage", GPU, HUGEPAGES, "pods")
_BOTH = ("TaintToleration", "NodeAffinity", "NodeResourcesFit", "PodTopologySpread", "InterPodAffinity")
_SCORES = (*_BOTH, "NodeResourcesBalancedAllocation", "ImageLocality")
_VOLUMES = ("VolumeRestrictions", "NodeVolumeLimits", "VolumeBinding", "VolumeZone")
_FILTERS = (*_BOTH, *_VOLUMES, "NodeUnschedulable", "NodePorts")
_OTHERS = ("SchedulingGates", "PrioritySort", "DefaultPreemption", "DefaultBinder")


def profile(dice: Dice, name: str) -> Object:
    arguments = {
        "NodeResourcesFit": dice.maybe(0.7, _fit(dice)),
        "NodeResourcesBalancedAllocation": dice.maybe(0.5, {"resources": _resources(dice, 1)}),
        "PodTopologySpread": dice.maybe(0.4, _spread(dice)),
        "InterPodAffinity": dice.maybe(0.5, _affinity(dice)),
        "NodeAffinity": dice.maybe(0.2, {"addedAffinity": nodes.node_affinity(dice)}),
        "VolumeBinding": dice.maybe(0.1, {"bindTimeoutSeconds": 30}),
        # Never fewer than all nodes, or kube-scheduler would choose among a random few.
        "DefaultPreemption": dice.maybe(0.2, {"minCandidateNodesPercentage": 100, "minCandidateNodesAbsolute": 1}),
    }
    configured = [{"name": plugin, "args": args} for plugin, args in present(arguments).items()]
    return {"schedulerName": name, "plugins": _plugins(dice), "pluginConfig": configured}


def _plugins(dice: Dice) -> Object:
    def named(names: list[str]) -> list[Object]:
        return [{"name": name} for name in names]

    def weighted(least: int) -> list[Object]:
        chosen = dice.some(_SCORES, least, 4)
        return [present({"name": name, "weight": dice.pick(None, 1, 2, 5, 30)}) for name in chosen]

    everything = named(["*"])
    own_order = named([*dice.sample(_FILTERS, len(_FILTERS)), *_OTHERS])
    points = {
        "multiPoint": dice.pick(
            None,
            None,
            {"enabled": weighted(1)},
            {"disabled": named(dice.some((*_FILTERS, *_VOLUMES, "ImageLocality", "DefaultPreemption")))},
            {"enabled": weighted(1), "disabled": named(dice.some(_SCORES))},
            {"enabled": own_order, "disabled": everything},
        ),
        "filter": dice.maybe(0.2, {"disabled": named(dice.some(_FILTERS))}),
        "score": dice.maybe(0.25, {"disabled": named(dice.some(_SCORES))}),
        "preScore": dice.maybe(0.1, {"disabled": named(["NodeResourcesBalancedAllocation", "NodeResourcesFit"])}),
    }
    if points["multiPoint"] is None:  # a plugin that is enabled at one point needs its pre-filter or pre-score
        points["filter"] = dice.pick(points["filter"], {"enabled": named(dice.some(_FILTERS, 1, 3))})
        points["score"] = dice.pick(points["score"], {"enabled": weighted(1), "disabled": everything * dice.pick(0, 1)})
    return present(points)


def _resources(dice: Dice, heaviest: int) -> list[Object]:
    return [{"name": name, "weight": dice.randint(1, heaviest)} for name in dice.some(_RESOURCES, 1, 5)]


def _fit(dice: Dice) -> Object:
    kind = dice.pick("LeastAllocated", "MostAllocated", "RequestedToCapacityRatio")
    shape = [{"utilization": at, "score": dice.randint(0, 10)} for at in sorted(dice.some(range(101), 1, 4))]
    strategy = {
        "type": kind,
        "resources": dice.maybe(0.7, _resources(dice, 9)),
        "requestedToCapacityRatio": {"shape": shape} if kind == "RequestedToCapacityRatio" else None,
    }
    ignored = {
        "ignoredResources": dice.maybe(0.2, dice.some((GPU, FPGA, HUGEPAGES, "cpu"))),
        "ignoredResourceGroups": dice.maybe(0.2, dice.some(("example.com", "vendor.example"))),
    }
    return {"scoringStrategy": present(strategy)} | present(ignored)


def _spread(dice: Dice) -> Object:
    return {"defaultingType": "List", "defaultConstraints": rules.spread(dice, None) if dice.chance(0.9) else []}


def _affinity(dice: Dice) -> Object:
    return {"hardPodAffinityWeight": dice.pick(0, 1, 7, 100), "ignorePreferredTermsOfExistingPods": dice.chance(0.4)}
