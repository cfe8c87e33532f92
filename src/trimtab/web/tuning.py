"""The sliders. An edit is written into the configuration's own document, which is then read as any file would be."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from trimtab.descheduling import registry as strategies
from trimtab.descheduling.policy.reading import Configured, Policy, review_policy
from trimtab.descheduling.strategies.consolidate import Consolidate
from trimtab.errors import InputError
from trimtab.formats.findings import Finding, Report
from trimtab.formats.located import spell
from trimtab.scheduling import registry as scheduling
from trimtab.scheduling.config import DEFAULT_SCHEDULER, default_scheduler_config, parse_scheduler_config
from trimtab.scheduling.engine import Engine
from trimtab.web.redaction import redacted_yaml

Edits = Mapping[str, float]
"""A slider's id to its value. The browser sends them with each request, so one visitor's never reach another."""

_MEANINGS = {  # by strategy's field, and whether it is a deviation
    ("thresholds", False): "underused below",
    ("targetThresholds", False): "overused above",
    ("thresholds", True): "points under average",
    ("targetThresholds", True): "points over average",
}


class Slider(msgspec.Struct, frozen=True):
    id: str
    group: str
    label: str
    value: float
    most: float
    unit: str = ""


class Tuned(NamedTuple):
    engine: Engine
    policy: Policy | None
    namesakes: Sequence[str] = ()
    """Schedulers for which an assumed default profile stands in. A file must name each, or its pods are not moved."""

    def sliders(self) -> list[Slider]:
        return [*(_threshold_sliders(self.policy) if self.policy else ()), *_weight_sliders(self.engine)]

    def edited(self, edits: Edits) -> "Tuned":
        """Raises InputError, if `trimtab check` would."""
        sliders = {slider.id: slider for slider in self.sliders()}
        for name, value in edits.items():
            _check(sliders.get(name), name, value)
        weights = {name: value for name, value in edits.items() if name.startswith("weight/")}
        thresholds = {name: value for name, value in edits.items() if name not in weights}
        return Tuned(
            _with_weights(self.engine, weights, self.namesakes) if weights else self.engine,
            _with_thresholds(self.policy, thresholds) if thresholds and self.policy else self.policy,
            self.namesakes,
        )

    def yaml(self) -> dict[str, str | None]:
        return {
            "scheduler": redacted_yaml(_document(self.engine, self.namesakes)),
            "policy": redacted_yaml(self.policy.document) if self.policy else None,
        }


def _check(slider: Slider | None, name: str, value: float) -> None:
    if slider is None:
        raise InputError(f"there is no slider {name!r}")
    if not 0 <= value <= slider.most:
        raise InputError(f"{slider.label} must be from 0 to {slider.most:g}, not {value:g}")
    if name.startswith("weight/") and value != int(value):
        raise InputError(f"the weight of {slider.label} must be a whole number, not {value:g}")


def _weight_sliders(engine: Engine) -> Iterator[Slider]:
    for index, profile in enumerate(engine.config.profiles):
        for plugin, weight in profile.weights.items():
            yield Slider(f"weight/{index}/{plugin}", f"Weights · {profile.name}", plugin, weight, max(20, 2 * weight))


def _threshold_sliders(policy: Policy) -> Iterator[Slider]:
    for index, profile in enumerate(policy.profiles):
        for position, (plugin, args) in _strategies(policy, index).items():
            group = f"{plugin.name} · {profile.name}" if len(policy.profiles) > 1 else plugin.name
            deviation = bool(getattr(args, "use_deviation_thresholds", False))
            for field, limits in _limits(args).items():
                meaning = _MEANINGS[field, deviation]
                if field == "targetThresholds" and issubclass(plugin, Consolidate):
                    meaning, limits = "fill up to", {"cpu": 100, "memory": 100, **limits}
                for resource, value in limits.items():
                    name = f"{field}/{index}/{position}/{resource}"
                    yield Slider(name, group, f"{resource}, {meaning}", value, 100, "" if deviation else "%")


def _strategies(policy: Policy, index: int) -> dict[int, Configured]:
    """Of one profile, by their place in its pluginConfig."""
    profile, entries = policy.profiles[index], policy.document["profiles"][index]["pluginConfig"]
    running = {each.plugin.name: each for each in (*profile.deschedule, *profile.balance)}
    return {position: running[entry["name"]] for position, entry in enumerate(entries) if entry["name"] in running}


def _limits(args: object) -> dict[str, dict[str, float]]:
    """As the strategy has read them, so with its defaults."""
    fields = {"thresholds": "thresholds", "targetThresholds": "target_thresholds"}
    found = {field: getattr(args, attribute, None) for field, attribute in fields.items()}
    return {
        field: {resource: _plain(value) for resource, value in limits.items() if isinstance(value, int | float)}
        for field, limits in found.items()
        if isinstance(limits, dict)
    }


def _plain(value: float) -> float:
    return int(value) if value == int(value) else value


def _document(engine: Engine, namesakes: Sequence[str]) -> dict[str, Any]:
    config = default_scheduler_config(DEFAULT_SCHEDULER, *namesakes) if engine.assumed else engine.config
    return copy.deepcopy(config.document)


def _with_weights(engine: Engine, edits: Edits, namesakes: Sequence[str]) -> Engine:
    document = _document(engine, namesakes)
    for name, weight in edits.items():
        _, index, plugin = name.split("/", 2)
        for profile in document["profiles"] if engine.assumed else [document["profiles"][int(index)]]:
            _set_weight(_section(_section(profile, "plugins"), "score"), plugin, int(weight))
    used = {each.name: each for p in engine.config.profiles for point in p.points.values() for each in point}
    return Engine(parse_scheduler_config(document, {**scheduling.PLUGINS, **used}), engine.version)


def _set_weight(score: dict[str, Any], plugin: str, weight: int) -> None:
    enabled = [each for each in score.pop("enabled", None) or () if each["name"] != plugin]
    if weight:
        enabled.append({"name": plugin, "weight": weight})
    else:  # kube-scheduler reads a weight of 0 as 1
        score["disabled"] = [*(score.get("disabled") or ()), {"name": plugin}]
    if enabled:
        score["enabled"] = enabled


def _section(parent: dict[str, Any], name: str) -> dict[str, Any]:
    section: dict[str, Any] = parent.get(name) or {}
    parent[name] = section
    return section


def _with_thresholds(policy: Policy, edits: Edits) -> Policy:
    document = copy.deepcopy(policy.document)
    for name, value in edits.items():
        field, index, position, resource = name.split("/", 3)
        args = document["profiles"][int(index)]["pluginConfig"][int(position)].setdefault("args", {})
        limits = args.get(field) or _limits(_strategies(policy, int(index))[int(position)].args)[field]
        args[field] = {**limits, resource: _plain(value)}  # a new one, since it may be an alias
    points = (point for p in policy.profiles for point in (p.deschedule, p.balance, p.filter, p.pre_eviction_filter))
    used = {each.plugin.name: each.plugin for point in points for each in point}
    report = Report(document=document)
    edited = review_policy(report, {**strategies.PLUGINS, **used})
    if errors := [finding for finding in report.findings if finding.level == "error"]:
        raise InputError("\n".join(_in_sliders_words(finding, policy) for finding in errors))
    return edited


def _in_sliders_words(finding: Finding, policy: Policy) -> str:
    """The visitor sees labels, and never the paths of the file."""
    subject, message = finding.field, finding.message
    for slider in _threshold_sliders(policy):
        field, index, position, resource = slider.id.split("/", 3)
        arguments = spell(("profiles", int(index), "pluginConfig", int(position), "args"))
        if finding.field == f"{arguments}.{field}.{resource}":
            subject = f"“{slider.label}”"
        if finding.field.startswith(arguments):
            message = message.replace(f"{field}.{resource},", f"“{slider.label}”,")
    return f"{subject}: {message}"
