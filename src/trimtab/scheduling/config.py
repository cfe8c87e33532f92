"""A KubeSchedulerConfiguration, read strictly and resolved to the plugins of each profile."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from trimtab.formats import search
from trimtab.formats.findings import Report, did_you_mean
from trimtab.formats.located import Path, plain
from trimtab.formats.spec import Spec
from trimtab.formats.strict import Reader
from trimtab.scheduling.config_points import Points, Registry
from trimtab.scheduling.config_schema import (
    API_VERSION,
    DEFAULT_SCHEDULER,
    ClientConnection,
    ConfigFile,
    ExtenderConfig,
    LeaderElection,
    ProfileFile,
)
from trimtab.scheduling.config_upgrade import upgrade
from trimtab.scheduling.framework import Plugin
from trimtab.scheduling.registry import NEWER_DEFAULTS, PLUGINS

__all__ = [
    "DEFAULT_SCHEDULER",
    "ClientConnection",
    "ExtenderConfig",
    "LeaderElection",
    "ProfileConfig",
    "SchedulerConfig",
    "default_scheduler_config",
    "load_scheduler_config",
    "parse_scheduler_config",
    "review_scheduler_config",
    "spelled_out",
]


@dataclass(frozen=True)
class ProfileConfig:
    name: str
    points: dict[str, tuple[type[Plugin], ...]]  # every extension point, each in running order
    weights: dict[str, int]  # of the plugins at `score`
    args: dict[str, Spec]  # only those given
    unknown: tuple[str, ...] = ()  # enabled, but not in the registry
    percentage_of_nodes_to_score: int = 0  # 0: adaptive


@dataclass(frozen=True)
class SchedulerConfig:
    """`document` is the same configuration in v1, as plain data that `parse_scheduler_config` reads again."""

    profiles: tuple[ProfileConfig, ...]
    extenders: tuple[ExtenderConfig, ...]
    leader_election: LeaderElection
    client_connection: ClientConnection
    pod_initial_backoff_seconds: int
    pod_max_backoff_seconds: int
    warnings: tuple[str, ...] = field(default=(), compare=False)
    unsupported: tuple[str, ...] = field(default=(), compare=False)  # a message for each unknown plugin
    document: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)


def default_scheduler_config(*names: str, plugins: Registry = PLUGINS) -> SchedulerConfig:
    """The default profile under each name, or under `default-scheduler`."""
    return parse_scheduler_config({"profiles": [{"schedulerName": name} for name in dict.fromkeys(names)]}, plugins)


def load_scheduler_config(path: str, plugins: Registry = PLUGINS) -> SchedulerConfig:
    """The configuration in a file, wherever in it. `FILE#NAME` or `FILE#2` chooses one of several."""
    file, document = search.find_one(str(path), search.SCHEDULER)
    return parse_scheduler_config(document, plugins, file)


def parse_scheduler_config(mapping: Mapping[str, Any], plugins: Registry = PLUGINS, file: str = "") -> SchedulerConfig:
    """Raises one InputError that lists every problem. An unknown plugin is not one: see `unsupported`."""
    report = Report(file, mapping)
    config = review_scheduler_config(report, plugins)
    report.raise_errors()
    return config


def review_scheduler_config(report: Report, plugins: Registry = PLUGINS) -> SchedulerConfig:
    """Read `report.document` and add its problems to the report. After an error, the result is only a part."""
    upgrade(report)
    reader = Reader(report, ConfigFile, {name: plugin.Args for name, plugin in plugins.items()})
    spec = reader.read(report.document, ConfigFile) or ConfigFile()
    profiles = tuple(
        _profile(profile, ("profiles", index), spec, reader, plugins)
        for index, profile in enumerate(spec.profiles or [ProfileFile()])
    )
    _check_one_queue(profiles, report)
    return SchedulerConfig(
        profiles=profiles,
        extenders=spec.extenders,
        leader_election=spec.leader_election,
        client_connection=spec.client_connection,
        pod_initial_backoff_seconds=spec.pod_initial_backoff_seconds,
        pod_max_backoff_seconds=spec.pod_max_backoff_seconds,
        warnings=report.at("warning"),
        unsupported=report.at("unsupported"),
        document={} if report.at("error") else _effective(report.document, profiles),
    )


def spelled_out(config: SchedulerConfig, plugins: Registry = PLUGINS) -> dict[str, Any]:
    """`config.document`, with the default plugins and their weights written into each profile's multiPoint.

    A newer default stays implied unless the profile names it, so that an older kube-scheduler can read the result.
    """
    document: dict[str, Any] = plain(config.document)
    for profile in document["profiles"]:
        spec = msgspec.convert(profile, ProfileFile)
        implied = NEWER_DEFAULTS - {entry.name for entry in spec.plugins.multi_point.enabled}
        entries = Points(spec.plugins, plugins).multi_point
        enabled = msgspec.to_builtins([entry for entry in entries if entry.name not in implied])
        profile.setdefault("plugins", {}).setdefault("multiPoint", {})["enabled"] = enabled
    return document


def _profile(spec: ProfileFile, path: Path, whole: ConfigFile, reader: Reader, plugins: Registry) -> ProfileConfig:
    points = Points(spec.plugins, plugins)
    points.review(reader.report, (*path, "plugins"))
    args = _read_args(spec, path, reader, points, plugins)
    _ignore_extenders_resources(args, whole.extenders, plugins)
    percentage = spec.percentage_of_nodes_to_score
    return ProfileConfig(
        name=spec.scheduler_name or DEFAULT_SCHEDULER,
        points=points.running(),
        weights=points.weights(),
        args=args,
        unknown=points.unknown(),
        percentage_of_nodes_to_score=whole.percentage_of_nodes_to_score if percentage is None else percentage,
    )


def _read_args(spec: ProfileFile, path: Path, reader: Reader, points: Points, plugins: Registry) -> dict[str, Spec]:
    args, report, enabled = {}, reader.report, {*points.enabled(), *points.unknown()}
    for index, entry in enumerate(spec.plugin_config):
        name, place = entry.name, (*path, "pluginConfig", index)
        if name in args:
            report.error(place, f"{name} is configured twice")
        elif name in plugins:
            args[name] = reader.read_args(name, entry.args, (*place, "args"))
            if name not in enabled:
                report.add("advice", place, f"{name} is configured but not enabled")
        elif name not in enabled:
            # kube-scheduler ignores the entry, so predictions stay right; but its owner meant something by it.
            report.add("unsupported", place, f"unknown plugin {name!r}{did_you_mean(name, plugins)}")
            report.add("warning", place, f"these args have no effect, since no plugin {name!r} is enabled")
    for name in sorted((enabled & plugins.keys()) - args.keys()):
        reader.read_args(name, {}, (*path, "pluginConfig"))  # it may have required arguments
    return {name: value for name, value in args.items() if value is not None}


def _ignore_extenders_resources(args: dict[str, Any], extenders: tuple[ExtenderConfig, ...], plugins: Registry) -> None:
    """kube-scheduler puts these in place of the profile's own ignoredResources, rather than adding them."""
    managed = (resource for extender in extenders for resource in extender.managed_resources)
    ignored = tuple(resource.name for resource in managed if resource.ignored_by_scheduler)
    if ignored and (fit := plugins.get("NodeResourcesFit")):
        args[fit.name] = msgspec.structs.replace(args.get(fit.name) or fit.Args(), ignored_resources=ignored)


def _check_one_queue(profiles: tuple[ProfileConfig, ...], report: Report) -> None:
    def queue_order(profile: ProfileConfig) -> list[tuple[str, Spec]]:
        return [(plugin.name, profile.args.get(plugin.name, plugin.Args())) for plugin in profile.points["queueSort"]]

    if report.at("error") or any(profile.unknown for profile in profiles):
        return
    for index, profile in enumerate(profiles[1:], 1):
        if queue_order(profile) != queue_order(profiles[0]):
            report.error(("profiles", index, "plugins", "queueSort"), "must be the same in all profiles")


def _effective(document: dict[str, Any], profiles: tuple[ProfileConfig, ...]) -> dict[str, Any]:
    settings = {key: value for key, value in plain(document).items() if key != "metadata"}
    written = zip(profiles, settings.get("profiles") or [{}], strict=True)
    settings["profiles"] = [{"schedulerName": profile.name, **fields} for profile, fields in written]
    return {"apiVersion": API_VERSION, "kind": search.SCHEDULER, **settings}
