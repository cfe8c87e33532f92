"""What scripts and the tests of plugins call: `trimtab explain` and `trimtab plan` as functions."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from trimtab.cluster.loading import dump_warnings, load_dumps
from trimtab.cluster.state import Cluster
from trimtab.descheduling.builtin import builtin_policy
from trimtab.descheduling.inputs import PlanOptions
from trimtab.descheduling.plan import Plan
from trimtab.descheduling.planning import make_plan
from trimtab.descheduling.policy import Policy, load_policy, parse_policy
from trimtab.errors import InputError
from trimtab.extensions.loading import PluginClass, Plugins, load_plugins
from trimtab.formats.located import plain
from trimtab.scheduling.config import load_scheduler_config, parse_scheduler_config
from trimtab.scheduling.decision import Decision
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.versions import choose_version

_Path = str | os.PathLike[str]
_Document = _Path | Mapping[str, Any]


def load_dump(path: _Path, *more: _Path, plugins: Iterable[_Path | PluginClass] = ()) -> Cluster:
    """The cluster in these files, merged, as `-f` reads them. It includes the kinds that plugins ask for."""
    cluster = load_dumps([os.fspath(each) for each in (path, *more)], load_plugins(plugins).kinds(built_in=True))
    _warn(dump_warnings(cluster))
    return cluster


def explain(
    cluster: Cluster,
    pod: str,
    *,
    scheduler_config: _Document | None = None,
    plugins: Iterable[_Path | PluginClass] = (),
    kubernetes_version: str | None = None,
) -> Decision:
    """Every node's verdict for `namespace/name`. A running pod is decided afresh, as if it were gone."""
    found = cluster.pods.get(pod if "/" in pod else f"default/{pod}")
    if found is None:
        raise InputError(f"there is no pod {pod!r}")
    engine = _engine(cluster, scheduler_config, load_plugins(plugins), kubernetes_version)
    _warn([*engine.warnings, *engine.doubts([found])])
    return engine.explain(found, cluster)


def plan(
    cluster: Cluster,
    policy: _Document | None = None,
    *,
    scheduler_config: _Document | None = None,
    plugins: Iterable[_Path | PluginClass] = (),
    kubernetes_version: str | None = None,
    now: datetime | None = None,
    allow_unverified: bool = False,
    allow_pending: bool = False,
    move_jobs: bool = False,
    own_schedulers: Iterable[str] = ("trimtab",),
) -> Plan:
    """The moves that a policy would make, by default the built-in one. The cluster is left as it was."""
    loaded = load_plugins(plugins)
    rules, engine = _policy(policy, loaded), _engine(cluster, scheduler_config, loaded, kubernetes_version)
    options = PlanOptions(
        allow_unverified=allow_unverified,
        allow_pending=allow_pending,
        move_jobs=move_jobs,
        own_schedulers=frozenset([own_schedulers] if isinstance(own_schedulers, str) else own_schedulers),
    )
    now = now or datetime.now(UTC)
    made = make_plan(cluster, rules, engine, now if now.tzinfo else now.replace(tzinfo=UTC), options)
    return replace(made, warnings=(*rules.warnings, *engine.warnings, *made.warnings))


def _policy(given: _Document | None, plugins: Plugins) -> Policy:
    if given is None:
        return builtin_policy()
    if isinstance(given, Mapping):
        return parse_policy(plain(dict(given)), plugins.descheduling)
    return load_policy(os.fspath(given), plugins.descheduling)


def _engine(cluster: Cluster, given: _Document | None, plugins: Plugins, version: str | None) -> Engine:
    config = None
    if isinstance(given, Mapping):
        config = parse_scheduler_config(plain(dict(given)), plugins.scheduling)
    elif given is not None:
        config = load_scheduler_config(os.fspath(given), plugins.scheduling)
    return Engine(config, choose_version(version, None, cluster))


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)
