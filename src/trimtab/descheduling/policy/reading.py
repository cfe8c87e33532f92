"""A DeschedulerPolicy, read strictly and resolved to plugin classes with their arguments."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from trimtab.descheduling.plugin import Plugin
from trimtab.descheduling.policy import v1alpha1
from trimtab.descheduling.policy.schema import (
    API_VERSION,
    MetricsCollector,
    MetricsProvider,
    PluginSet,
    PolicyFile,
    ProfileFile,
)
from trimtab.descheduling.registry import PLUGINS
from trimtab.formats import search
from trimtab.formats.findings import Report, closest, did_you_mean
from trimtab.formats.located import Path, plain
from trimtab.formats.strict import Reader
from trimtab.objects.selectors import Selector, parse_selector

EVICTOR = "DefaultEvictor"
_POINTS = ("deschedule", "balance", "filter", "preEvictionFilter")

Registry = Mapping[str, type[Plugin]]


class Configured(NamedTuple):
    plugin: type[Any]
    args: Any  # an instance of plugin.Args


@dataclass(frozen=True)
class PolicyProfile:
    name: str
    deschedule: tuple[Configured, ...] = ()
    balance: tuple[Configured, ...] = ()
    filter: tuple[Configured, ...] = ()
    pre_eviction_filter: tuple[Configured, ...] = ()


@dataclass(frozen=True)
class Policy:
    """`document` is the same policy in v1alpha2, as plain data that `parse_policy` reads again."""

    profiles: tuple[PolicyProfile, ...] = ()
    node_selector: Selector | None = None
    max_no_of_pods_to_evict_per_node: int | None = None
    max_no_of_pods_to_evict_per_namespace: int | None = None
    max_no_of_pods_to_evict_total: int | None = None
    eviction_failure_event_notification: bool = False
    grace_period_seconds: int | None = None
    metrics_providers: tuple[MetricsProvider, ...] = ()
    metrics_collector: MetricsCollector | None = None
    heeds_windows: bool = True  # not so for the moves that a person asks for
    warnings: tuple[str, ...] = field(default=(), compare=False)
    document: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)


def load_policy(path: str, plugins: Registry = PLUGINS) -> Policy:
    """The policy in a file, wherever in it. `FILE#NAME` or `FILE#2` chooses one of several."""
    file, document = search.find_one(str(path), search.POLICY)
    return parse_policy(document, plugins, file)


def parse_policy(mapping: Mapping[str, Any], plugins: Registry = PLUGINS, file: str = "") -> Policy:
    """Raises one InputError that lists every problem."""
    report = Report(file, mapping)
    policy = review_policy(report, plugins)
    report.raise_errors()
    return policy


def review_policy(report: Report, plugins: Registry = PLUGINS) -> Policy:
    """Read `report.document` and add its problems to the report. After an error, the result is only a part."""
    if isinstance(report.document, dict) and v1alpha1.is_old(report.document):
        report.document = v1alpha1.convert(report.document, report)
    reader = Reader(report, PolicyFile, {name: plugin.Args for name, plugin in plugins.items()})
    spec = reader.read(report.document, PolicyFile) or PolicyFile()
    profiles = tuple(
        _ProfileReader(profile, ("profiles", index), reader, plugins).resolve()
        for index, profile in enumerate(spec.profiles)
    )
    sound = not report.at("error")
    return Policy(
        profiles=profiles,
        node_selector=parse_selector(spec.node_selector) if sound and spec.node_selector else None,
        max_no_of_pods_to_evict_per_node=spec.max_no_of_pods_to_evict_per_node,
        max_no_of_pods_to_evict_per_namespace=spec.max_no_of_pods_to_evict_per_namespace,
        max_no_of_pods_to_evict_total=spec.max_no_of_pods_to_evict_total,
        eviction_failure_event_notification=spec.eviction_failure_event_notification,
        grace_period_seconds=spec.grace_period_seconds,
        metrics_providers=spec.metrics_providers,
        metrics_collector=spec.metrics_collector,
        warnings=report.at("warning"),
        document=_effective(report.document, spec, profiles) if sound else {},
    )


class _ProfileReader:
    def __init__(self, spec: ProfileFile, path: Path, reader: Reader, plugins: Registry) -> None:
        self._spec = spec
        self._path = path
        self._reader = reader
        self._report = reader.report
        self._plugins = plugins
        self._args: dict[str, Any] = {}

    def resolve(self) -> PolicyProfile:
        self._read_plugin_config()
        enabled = {point: dict(self._enabled(point)) for point in _POINTS}
        for point in ("filter", "preEvictionFilter"):
            if EVICTOR in self._plugins and EVICTOR not in enabled[point]:
                enabled[point] = {EVICTOR: self._path, **enabled[point]}
        self._advise()
        return PolicyProfile(self._spec.name, *(self._configured(enabled[point]) for point in _POINTS))

    def _read_plugin_config(self) -> None:
        for index, entry in enumerate(self._spec.plugin_config):
            path = (*self._path, "pluginConfig", index)
            if entry.name in self._args:
                self._report.error(path, f"{entry.name} is configured twice, and the second would be lost")
            elif self._is_known(entry.name, (*path, "name")):
                self._args[entry.name] = self._reader.read_args(entry.name, entry.args, (*path, "args"))
            elif meant := closest(entry.name, self._plugins):
                self._reader.read_args(meant, entry.args, (*path, "args"))

    def _enabled(self, point: str) -> Iterator[tuple[str, Path]]:
        for spelling, chosen in self._sets(point).items():
            path = (*self._path, "plugins", spelling)
            self._check_disabled(chosen, path)
            for index, name in enumerate(chosen.enabled):
                place = (*path, "enabled", index)
                if not self._is_known(name, place):
                    continue
                if point not in (points := self._plugins[name].extension_points()):
                    self._report.error(place, f"{name} belongs under {' and '.join(sorted(points))}, not {spelling}")
                elif name not in chosen.disabled:
                    yield name, place

    def _sets(self, point: str) -> dict[str, PluginSet]:
        plugins = self._spec.plugins
        if point == "preEvictionFilter":
            return {point: plugins.pre_eviction_filter, point.lower(): plugins.preevictionfilter}
        return {point: getattr(plugins, point)}

    def _check_disabled(self, chosen: PluginSet, path: Path) -> None:
        for index, name in enumerate(chosen.disabled):
            place = (*path, "disabled", index)
            if name == "*" or not self._is_known(name, place):
                continue
            if name == EVICTOR:
                self._report.add("warning", place, f"{EVICTOR} cannot be disabled, and stays on")
            elif name in chosen.enabled:
                self._report.error(place, f"{name} is both enabled and disabled, and upstream runs it; remove one")

    def _is_known(self, name: str, path: Path) -> bool:
        if not name:
            self._report.error(path, "the plugin's name is missing")
        elif name not in self._plugins:
            hint = did_you_mean(name, self._plugins) or "; `trimtab plugins` lists those that are installed"
            self._report.error(path, f"unknown plugin {name!r}{hint}")
        return name in self._plugins

    def _configured(self, enabled: dict[str, Path]) -> tuple[Configured, ...]:
        for name, path in enabled.items():
            if name not in self._args:
                self._args[name] = self._default_args(name, path)
        readable = (name for name in enabled if self._args[name] is not None)
        return tuple(Configured(self._plugins[name], self._args[name]) for name in readable)

    def _default_args(self, name: str, path: Path) -> Any:
        trial = Report()
        args = Reader(trial, PolicyFile).read({}, self._plugins[name].Args)
        for problem in trial.findings:
            self._report.error(path, f"{name} needs args in pluginConfig: {problem}")
        if name != EVICTOR and not trial.findings:
            advice = f"{name} has no entry in pluginConfig: it runs with its defaults, but upstream skips this profile"
            self._report.add("advice", path, advice)
        return args

    def _advise(self) -> None:
        enabled = {
            EVICTOR,
            *(name for point in _POINTS for each in self._sets(point).values() for name in each.enabled),
        }
        for index, entry in enumerate(self._spec.plugin_config):
            if entry.name in self._plugins and entry.name not in enabled:
                points = " and ".join(sorted(self._plugins[entry.name].extension_points()))
                advice = f"{entry.name} is configured but not enabled; list it under plugins.{points}.enabled to run it"
                self._report.add("advice", (*self._path, "pluginConfig", index), advice)
        plugins = self._spec.plugins
        for point, chosen in (("sort", plugins.sort), ("presort", plugins.presort), ("preSort", plugins.pre_sort)):
            for index, name in enumerate(chosen.enabled):
                place = (*self._path, "plugins", point, "enabled", index)
                if self._is_known(name, place):
                    self._report.add("advice", place, f"nothing runs at {point}, here or upstream")


def _effective(document: dict[str, Any], spec: PolicyFile, profiles: tuple[PolicyProfile, ...]) -> dict[str, Any]:
    settings = {key: value for key, value in plain(document).items() if key not in ("metadata", "profiles")}
    written = [_effective_profile(*pair) for pair in zip(spec.profiles, profiles, strict=True)]
    return {"apiVersion": API_VERSION, "kind": search.POLICY, **settings, "profiles": written}


def _effective_profile(spec: ProfileFile, profile: PolicyProfile) -> dict[str, Any]:
    """In the spelling that upstream reads too, with only what runs."""
    running = (profile.deschedule, profile.balance, profile.filter, profile.pre_eviction_filter)
    points = {point.lower(): [each.plugin.name for each in run] for point, run in zip(_POINTS, running, strict=True)}
    given = {entry.name: plain(entry.args) for entry in spec.plugin_config}
    names = dict.fromkeys(name for point in ("filter", *points) for name in points[point])
    return {
        "name": profile.name,
        "pluginConfig": [{"name": name} | ({"args": given[name]} if given.get(name) else {}) for name in names],
        "plugins": {point: {"enabled": enabled} for point, enabled in points.items() if enabled},
    }
