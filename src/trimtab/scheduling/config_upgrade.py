"""Rewrites older scheduler configurations, and plugins that Kubernetes has retired, as today's v1."""

from typing import Any

from trimtab.formats.findings import Report
from trimtab.formats.located import LocatedList, Path, editable, line_of, mappings_in
from trimtab.scheduling.config_schema import API_VERSION

_OLD_VERSIONS = {
    f"{API_VERSION}beta2": "; v1's default weights apply, which are higher for TaintToleration and the affinities",
    f"{API_VERSION}beta3": "",
}
_REMOVED_FIELDS = ("healthzBindAddress", "metricsBindAddress")
_OLD_LOCKS = ("endpoints", "configmaps", "endpointsleases", "configmapsleases")
_DROPPED = {
    **dict.fromkeys(("EBSLimits", "GCEPDLimits", "AzureDiskLimits", "CinderLimits"), "NodeVolumeLimits"),
    "SelectorSpread": "PodTopologySpread",
    "DefaultPodTopologySpread": "PodTopologySpread",
    "NodePreferAvoidPods": "TaintToleration",
}
_FIT = "NodeResourcesFit"
_SCORING_STRATEGIES = {
    "NodeResourcesLeastAllocated": "LeastAllocated",
    "NodeResourcesMostAllocated": "MostAllocated",
    "RequestedToCapacityRatio": "RequestedToCapacityRatio",
}
# Where Go cannot tell an empty value from an absent one, kube-scheduler takes the default for both.
_EMPTY = ("", "0s", "0")


def upgrade(report: Report) -> None:
    """Replace `report.document` with a copy in v1. Malformed parts stay, for the strict reader to report."""
    document = report.document = editable(report.document)
    if not isinstance(document, dict):
        return
    if (version := str(document.get("apiVersion"))) in _OLD_VERSIONS:
        _from_beta(document, version, report)
    for block in mappings_in([document.get("leaderElection")]):
        for key in [key for key, value in block.items() if value in _EMPTY]:
            del block[key]
    for extender in mappings_in(document.get("extenders")):
        if extender.get("httpTimeout") in _EMPTY:
            del extender["httpTimeout"]
    if isinstance(document.get("profiles"), list):
        for index, profile in enumerate(document["profiles"]):
            if isinstance(profile, dict):
                _retire_plugins(profile, ("profiles", index), report)


def _from_beta(document: dict[str, Any], version: str, report: Report) -> None:
    message = f"converted from {version.rpartition('/')[2]}; `trimtab check --print` writes it as v1"
    report.add("warning", (), message + _OLD_VERSIONS[version])
    document["apiVersion"] = API_VERSION
    for field in _REMOVED_FIELDS:
        if document.pop(field, None):
            report.add("warning", (field,), "is gone from v1; use --bind-address and --secure-port")
    election = document.get("leaderElection")
    if isinstance(election, dict) and election.get("resourceLock") in _OLD_LOCKS:
        report.add("warning", ("leaderElection", "resourceLock"), "is now leases, the only lock left")
        election["resourceLock"] = "leases"
    for profile in mappings_in(document.get("profiles")):
        for args in mappings_in([entry.get("args") for entry in mappings_in(profile.get("pluginConfig"))]):
            if args.get("apiVersion") == version:
                args["apiVersion"] = API_VERSION


def _retire_plugins(profile: dict[str, Any], path: Path, report: Report) -> None:
    points = profile["plugins"] if isinstance(profile.get("plugins"), dict) else {}
    _fold_into_fit(profile, points, path, report)
    for point, chosen in points.items():
        for side in ("enabled", "disabled"):
            _drop_retired(chosen, side, (*path, "plugins", point), report)
    _drop_retired(profile, "pluginConfig", path, report)


def _fold_into_fit(profile: dict[str, Any], points: dict[str, Any], path: Path, report: Report) -> None:
    """Three score plugins became the scoring strategies of NodeResourcesFit."""
    enabled = mappings_in(points["score"].get("enabled")) if isinstance(points.get("score"), dict) else []
    retired = [entry for entry in enabled if str(entry.get("name")) in _SCORING_STRATEGIES]
    if not retired:
        return
    name, place = retired[0]["name"], (*path, "plugins", "score")
    if profile.get("pluginConfig") is None:
        profile["pluginConfig"] = []
    configs = {str(entry.get("name")): entry for entry in mappings_in(profile["pluginConfig"])}
    fit, old = (configs.get(plugin, {}).get("args") or {} for plugin in (_FIT, name))
    if not (isinstance(fit, dict) and isinstance(old, dict) and isinstance(profile["pluginConfig"], list)):
        report.error((*path, "pluginConfig"), "expected a list of plugins whose args are mappings")
    elif len(retired) > 1 or "scoringStrategy" in fit:
        report.error(place, f"{name} is retired, and {_FIT} takes only one scoringStrategy; keep one")
    else:
        report.add("warning", place, f"{name} is retired; converted to the scoringStrategy of {_FIT}")
        retired[0]["name"] = _FIT
        if _FIT not in configs:
            profile["pluginConfig"].append(configs.setdefault(_FIT, {"name": _FIT}))
        configs[_FIT]["args"] = {**fit, "scoringStrategy": _scoring_strategy(name, old)}
        profile["pluginConfig"] = _without(profile["pluginConfig"], [configs.get(name)])


def _scoring_strategy(plugin: str, args: dict[str, Any]) -> dict[str, Any]:
    strategy = {key: value for key, value in args.items() if key not in ("apiVersion", "kind", "shape")}
    shape = {"requestedToCapacityRatio": {"shape": args["shape"]}} if "shape" in args else {}
    return {"type": _SCORING_STRATEGIES[plugin], **strategy, **shape}


def _drop_retired(owner: Any, key: str, path: Path, report: Report) -> None:
    if not isinstance(owner, dict) or not isinstance(owner.get(key), list):
        return
    successors = _DROPPED | dict.fromkeys(_SCORING_STRATEGIES, _FIT)
    dropped = []
    for index, entry in enumerate(owner[key]):
        name = str(entry.get("name")) if isinstance(entry, dict) else ""
        if name in _SCORING_STRATEGIES and key == "enabled":
            report.error((*path, key, index), f"{name} is retired; set the scoringStrategy of {_FIT} instead")
        elif name in successors:
            report.add(
                "warning", (*path, key, index), f"{name} is retired and left out; {successors[name]} replaces it"
            )
        dropped += [entry] if name in successors else []
    owner[key] = _without(owner[key], dropped)


def _without(items: list[Any], dropped: list[Any]) -> LocatedList:
    kept, gone = LocatedList(), set(map(id, dropped))
    for index, item in enumerate(items):
        if item is None or id(item) not in gone:
            kept.put(item, line_of(items, (index,)))
    return kept
