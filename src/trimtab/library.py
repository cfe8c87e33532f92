"""What scripts and the tests of plugins call: `trimtab explain` and `trimtab plan` as functions."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from types import ModuleType, UnionType
from typing import Any

from trimtab.cluster.loading import dump_warnings, load_dumps
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.preview import preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Plan
from trimtab.descheduling.policy.builtin import builtin_policy
from trimtab.descheduling.policy.reading import Policy, load_policy, parse_policy
from trimtab.errors import InputError
from trimtab.extensions.loading import PluginClass, Plugins, load_plugins
from trimtab.formats.located import plain
from trimtab.scheduling.config import load_scheduler_config, parse_scheduler_config
from trimtab.scheduling.decision import Decision
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.versions import choose_version

_Path = str | os.PathLike[str]
_Document = _Path | Mapping[str, Any]
_Plugins = _Path | PluginClass | Iterable[_Path | PluginClass]

_A_CLUSTER = "a Cluster (trimtab.load_dump reads one from a file)"
_A_DOCUMENT = "a path or a mapping"


def load_dump(path: _Path, *more: _Path, plugins: _Plugins = ()) -> Cluster:
    """The cluster in these files, merged, as `-f` reads them. It includes the kinds that plugins ask for."""
    paths, skipped = [_path("path", each) for each in (path, *more)], list[str]()
    cluster = load_dumps(paths, _plugins(plugins).kinds(built_in=True), skipped.append)
    _warn([*skipped, *dump_warnings(cluster)])
    return cluster


def explain(
    cluster: Cluster,
    pod: str,
    *,
    scheduler_config: _Document | None = None,
    plugins: _Plugins = (),
    kubernetes_version: str | None = None,
) -> Decision:
    """Every node's verdict for `namespace/name`. A running pod is decided afresh, as if it were gone."""
    _require("cluster", cluster, Cluster, _A_CLUSTER)
    _require("pod", pod, str, "a string such as 'namespace/name'")
    found = cluster.pods.get(pod if "/" in pod else f"default/{pod}")
    if found is None:
        raise InputError(f"there is no pod {pod!r}")
    engine = _engine(cluster, scheduler_config, _plugins(plugins), kubernetes_version)
    _warn([*engine.warnings, *engine.doubts([found], cluster)])
    return engine.explain(found, cluster)


def plan(
    cluster: Cluster,
    policy: _Document | None = None,
    *,
    scheduler_config: _Document | None = None,
    plugins: _Plugins = (),
    kubernetes_version: str | None = None,
    now: datetime | None = None,
    allow_unverified: bool = False,
    allow_pending: bool = False,
    move_jobs: bool = False,
    own_schedulers: Iterable[str] = ("trimtab",),
    surge: bool | None = None,
    steer: bool = False,
    no_outage: bool = False,
    allow_outage: bool = False,
) -> Plan:
    """The moves that a policy would make, by default the built-in one. The cluster is left as it was."""
    _require("cluster", cluster, Cluster, _A_CLUSTER)
    _require("now", now, datetime | None, "a datetime")
    _require("allow_unverified", allow_unverified, bool, "True or False")
    _require("allow_pending", allow_pending, bool, "True or False")
    _require("move_jobs", move_jobs, bool, "True or False")
    _require("no_outage", no_outage, bool, "True or False")
    _require("surge", surge, bool | None, "True, False or None")
    _require("allow_outage", allow_outage, bool, "True or False")
    if no_outage and allow_outage:
        raise InputError("give no_outage or allow_outage, but not both")
    _require("steer", steer, bool, "True or False")
    schedulers = _several("own_schedulers", own_schedulers, str, "a name")
    loaded = _plugins(plugins)
    rules, engine = _policy(policy, loaded), _engine(cluster, scheduler_config, loaded, kubernetes_version)
    options = PlanOptions(
        allow_unverified=allow_unverified,
        allow_pending=allow_pending,
        move_jobs=move_jobs,
        own_schedulers=frozenset(schedulers),
        surge=surge,
        steer=steer,
        allow_outage=False if no_outage else allow_outage or None,
    )
    now = now or cluster.taken_at or datetime.now(UTC)
    made = preview(Request(rules, engine, options), cluster, now if now.tzinfo else now.replace(tzinfo=UTC))
    return replace(made, warnings=(*rules.warnings, *engine.warnings, *made.warnings))


def _policy(given: _Document | None, plugins: Plugins) -> Policy:
    if given is None:
        return builtin_policy()
    if isinstance(given, Mapping):
        return parse_policy(plain(dict(given)), plugins.descheduling)
    return load_policy(_path("policy", given, _A_DOCUMENT), plugins.descheduling)


def _engine(cluster: Cluster, given: _Document | None, plugins: Plugins, version: str | None) -> Engine:
    _require("kubernetes_version", version, str | None, "a string such as '1.34'")
    config = None
    if isinstance(given, Mapping):
        config = parse_scheduler_config(plain(dict(given)), plugins.scheduling)
    elif given is not None:
        config = load_scheduler_config(_path("scheduler_config", given, _A_DOCUMENT), plugins.scheduling)
    return Engine(config, choose_version(version, None, cluster))


def _plugins(given: _Plugins | None) -> Plugins:
    offers = _several(
        "plugins", () if given is None else given, str | os.PathLike | type | ModuleType, "a path or a class"
    )
    return load_plugins(_path("plugins", each) if isinstance(each, str | os.PathLike) else each for each in offers)


def _path(name: str, given: Any, wanted: str = "a string or a Path") -> str:
    _require(name, given, str | os.PathLike, wanted)
    path = os.fsdecode(given)
    if not path or "\0" in path:
        raise InputError(f"{name}: the file name {'has a null character' if path else 'is empty'}")
    return path


def _several(name: str, given: Any, kind: type | UnionType, wanted: str) -> list[Any]:
    """One value stands for a list of one."""
    alone = isinstance(given, kind | bytes | Mapping) or not isinstance(given, Iterable)
    values = [given] if alone else list(given)
    for value in values:
        _require(f"each of {name}", value, kind, wanted)
    return values


def _require(name: str, given: object, kind: type | UnionType, wanted: str) -> None:
    if not isinstance(given, kind):
        raise InputError(f"{name} must be {wanted}, not {'None' if given is None else type(given).__name__}")


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)
