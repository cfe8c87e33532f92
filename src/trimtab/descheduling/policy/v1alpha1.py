"""Converts a v1alpha1 policy: each enabled strategy becomes a profile, since each had protections of its own.

Fields are moved with their lines, and whatever is not recognised is moved too. Reading the result then reports it
at the line where it was written.
"""

from typing import Any

from trimtab.descheduling.policy.schema import API_VERSION
from trimtab.formats.findings import Report
from trimtab.formats.located import LocatedMap, Path, line_of
from trimtab.formats.spec import Spec
from trimtab.formats.strict import Reader

OLD_API_VERSION = "descheduler/v1alpha1"

_EVICTOR_FLAGS = (
    "evictFailedBarePods",
    "evictLocalStoragePods",
    "evictSystemCriticalPods",
    "evictDaemonSetPods",
    "ignorePvcPods",
)
_UTILIZATION = ("LowNodeUtilization", "HighNodeUtilization")
_SPREAD = "RemovePodsViolatingTopologySpreadConstraint"
_BALANCE = (*_UTILIZATION, "RemoveDuplicates", _SPREAD)
_WITHOUT_SELECTOR = (*_UTILIZATION, "RemoveDuplicates")
_OWN_BLOCK = {
    "LowNodeUtilization": "nodeResourceUtilizationThresholds",
    "HighNodeUtilization": "nodeResourceUtilizationThresholds",
    "RemoveDuplicates": "removeDuplicates",
    "RemovePodsHavingTooManyRestarts": "podsHavingTooManyRestarts",
    "PodLifeTime": "podLifeTime",
    "RemoveFailedPods": "failedPods",
}
_PRIORITY = {"thresholdPriority": "value", "thresholdPriorityClassName": "name"}


class _Strategy(Spec, frozen=True):
    enabled: bool = False
    weight: int = 0  # never had an effect
    params: dict[str, Any] | None = None


def is_old(document: dict[str, Any]) -> bool:
    version = document.get("apiVersion")
    return version == OLD_API_VERSION or (version is None and "strategies" in document and "profiles" not in document)


def convert(document: dict[str, Any], report: Report) -> LocatedMap:
    report.add("warning", (), "converted from v1alpha1; `trimtab check --print` writes it as v1alpha2")
    if document.get("profiles") is not None:
        report.error(("profiles",), f"v1alpha1 has no profiles; write apiVersion: {API_VERSION}")
    converted = _copy(document, without=("strategies", *_EVICTOR_FLAGS))
    converted["apiVersion"] = API_VERSION
    reader = Reader(report, _Strategy)
    strategies = reader.read(document.get("strategies"), dict[str, _Strategy | None], ("strategies",)) or {}
    enabled = [name for name, strategy in strategies.items() if strategy and strategy.enabled]
    for name in (name for name in strategies if "enabled" not in (document["strategies"][name] or ())):
        report.add("warning", ("strategies", name), "does nothing without `enabled: true`")
    for index, name in enumerate(enabled):
        report.origins |= _origins(("profiles", index), name)
    converted.put("profiles", [_profile(document, name, report) for name in enabled], None)
    return converted


def _origins(profile: Path, name: str) -> dict[Path, Path]:
    strategy = ("strategies", name)
    return {
        (*profile, "pluginConfig", 0, "args"): (*strategy, "params"),
        (*profile, "pluginConfig", 1, "args"): (*strategy, "params"),
        (*profile, "pluginConfig", 1, "name"): strategy,
        **{(*profile, "plugins", point, "enabled", 0): strategy for point in ("deschedule", "balance")},
        **{(*profile, "pluginConfig", 0, "args", flag): (flag,) for flag in _EVICTOR_FLAGS},
    }


def _profile(document: dict[str, Any], name: str, report: Report) -> LocatedMap:
    line = line_of(document, ("strategies", name))
    params = document["strategies"][name].get("params")
    params = params if isinstance(params, dict) else {}
    evictor, args = LocatedMap(line), LocatedMap(line)
    for flag in _EVICTOR_FLAGS:
        _move(document, flag, evictor, flag)
    for key in (key for key in params if params[key] is not None):
        _place(name, params, key, evictor, args)
    if name == "PodLifeTime" and (phases := args.pop("podStatusPhases", None)) is not None:
        if "states" in args:
            report.error(("strategies", name, "params"), "give states or podStatusPhases, not both")
        args.put("states", phases, args.lines["podStatusPhases"])
    profile = LocatedMap(line)
    profile["name"] = f"strategy-{name}-profile"
    profile["pluginConfig"] = [{"name": "DefaultEvictor", "args": evictor}, {"name": name, "args": args}]
    profile["plugins"] = {"balance" if name in _BALANCE else "deschedule": {"enabled": [name]}}
    return profile


def _place(name: str, params: dict[str, Any], key: str, evictor: LocatedMap, args: LocatedMap) -> None:
    value = params[key]
    if key == "nodeFit" or (key == "labelSelector" and name in _WITHOUT_SELECTOR):
        _move(params, key, evictor, key)
    elif key in _PRIORITY:
        if value != "":
            _move(params, key, evictor.setdefault("priorityThreshold", LocatedMap()), _PRIORITY[key])
    elif key == _OWN_BLOCK.get(name) and isinstance(value, dict):
        args.repeated += getattr(value, "repeated", ())
        for inner in value:
            _move(value, inner, args, inner)
    elif key == "namespaces" and name in _UTILIZATION:
        _move(params, key, args, "evictableNamespaces")
    elif key == "includeSoftConstraints" and name == _SPREAD and isinstance(value, bool):
        args["constraints"] = ["DoNotSchedule", "ScheduleAnyway"] if value else ["DoNotSchedule"]
    else:
        _move(params, key, args, key)


def _move(source: dict[str, Any], key: str, target: LocatedMap, new_key: str) -> None:
    if source.get(key) is not None:
        target.put(new_key, source[key], line_of(source, (key,)))


def _copy(source: dict[str, Any], without: tuple[str, ...]) -> LocatedMap:
    copy = LocatedMap(line_of(source))
    copy.repeated = list(getattr(source, "repeated", ()))
    for key in (key for key in source if key not in without):
        _move(source, key, copy, key)
    return copy
