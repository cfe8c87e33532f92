"""The plugins that a run knows by name. Loading one enables nothing: a configuration file does that."""

import inspect
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import msgspec

from trimtab.cluster.state import Cluster
from trimtab.descheduling import plugin as descheduling
from trimtab.descheduling import registry as descheduling_registry
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.policy.reading import Policy
from trimtab.extensions.sources import LoadError, Offer, from_file, installed
from trimtab.formats.spec import Spec
from trimtab.objects.kinds import Kind, PlanningKind
from trimtab.scheduling import framework as scheduling
from trimtab.scheduling import registry as scheduling_registry
from trimtab.scheduling.config import SchedulerConfig
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.replicas.longhorn import Longhorn

BUILT_IN = "built in"
PluginClass = type[scheduling.Plugin] | type[descheduling.Plugin]

_BASES = (scheduling.Plugin, descheduling.Plugin)
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._/-]*")


@dataclass(frozen=True)
class Plugins:
    scheduling: Mapping[str, type[scheduling.Plugin]]
    descheduling: Mapping[str, type[descheduling.Plugin]]
    origins: Mapping[PluginClass, str]  # a package and its version, a file, or BUILT_IN

    def kinds(self, *, built_in: bool) -> frozenset[Kind]:
        """The further kinds that the plugins ask for, whether or not they are enabled."""
        chosen = (plugin for plugin, origin in self.origins.items() if built_in or origin != BUILT_IN)
        return frozenset(kind for plugin in chosen for kind in plugin.kinds)


def load_plugins(plugins: Iterable[str | os.PathLike[str] | PluginClass] | None = None) -> Plugins:
    """The built-in plugins, the installed ones, and these files or classes. Raises LoadError."""
    built_in: list[PluginClass] = [*scheduling_registry.PLUGINS.values(), *descheduling_registry.PLUGINS.values()]
    origins = dict.fromkeys(built_in, BUILT_IN)
    for offer in (*installed(), *map(_offer, plugins or ())):
        for plugin in _classes(offer):
            if plugin not in origins:
                _check(plugin, offer.origin, origins)
                origins[plugin] = offer.origin
    return Plugins(
        scheduling={each.name: each for each in origins if issubclass(each, scheduling.Plugin)},
        descheduling={each.name: each for each in origins if issubclass(each, descheduling.Plugin)},
        origins=origins,
    )


def kinds_read(config: SchedulerConfig | None = None, policy: Policy | None = None) -> frozenset[Kind]:
    """The further kinds that the enabled plugins need. A plugin that is only loaded needs no rights."""
    kinds = Engine(config).kinds if config else set()
    for profile in policy.profiles if policy else ():
        for plugin, args in (*profile.deschedule, *profile.balance, *profile.filter, *profile.pre_eviction_filter):
            kinds.update(descheduling.call(plugin.name, plugin, args).kinds)
    return frozenset(kinds)


def missing_kinds(cluster: Cluster, kinds: Iterable[Kind]) -> Iterator[str]:
    """Warnings for a dump that seems to have been made without them."""
    longhorn = Longhorn()
    unused = () if any(map(longhorn.serves, cluster.volumes.values())) else longhorn.kinds
    for kind in sorted(kinds):
        if not (kind in unused or isinstance(kind, PlanningKind) or cluster.all(kind.id)):
            resource = f"{kind.plural}.{kind.group}".rstrip(".")
            yield f"An enabled plugin reads {resource}, and the dump has none. Add them to it if the cluster has any."


def _offer(given: str | os.PathLike[str] | PluginClass) -> Offer:
    if isinstance(given, str | os.PathLike):
        return from_file(os.fspath(given))
    return Offer(getattr(given, "__module__", repr(given)), given)


def _classes(offer: Offer) -> list[PluginClass]:
    if _is_plugin(offer.value):
        return [offer.value]  # type: ignore[list-item]  # _is_plugin has checked
    if isinstance(offer.value, ModuleType) and (found := list(_exported(offer.value))):
        return found
    raise LoadError(
        offer.origin,
        "offers no plugin: subclass trimtab.SchedulerPlugin, trimtab.Strategy or trimtab.EvictionFilter, "
        "and override at least one extension point",
    )


def _exported(module: ModuleType) -> Iterator[PluginClass]:
    """What `__all__` lists, or else the public classes that the module and its submodules define."""
    listed = getattr(module, "__all__", None)
    for name, value in vars(module).items():
        if not _is_plugin(value):
            continue
        is_own = f"{value.__module__}.".startswith(f"{module.__name__}.") and not name.startswith("_")
        if is_own if listed is None else name in listed:
            yield value


def _is_plugin(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, _BASES) and bool(value.extension_points())


def _check(plugin: PluginClass, origin: str, known: Mapping[PluginClass, str]) -> None:
    for problem in _problems(plugin, known):
        raise LoadError(f"{plugin.name} (from {origin})", problem)


def _problems(plugin: PluginClass, known: Mapping[PluginClass, str]) -> Iterator[str]:
    if not isinstance(plugin.name, str) or not _NAME.fullmatch(plugin.name):
        yield "its name must be letters, digits and . _ / - only"
    if all(issubclass(plugin, base) for base in _BASES):
        yield "one class cannot be both a scheduler plugin and a descheduler plugin"
    for other, origin in known.items():
        if other.name == plugin.name and issubclass(other, _BASES[0]) == issubclass(plugin, _BASES[0]):
            yield f"the name is taken by another plugin ({origin})"
    kinds: Any = plugin.kinds
    if not isinstance(kinds, tuple | list) or not all(isinstance(kind, Kind) for kind in kinds):
        yield "kinds must be a tuple of trimtab.Kind; a tuple of one needs its comma"
    yield from _argument_problems(plugin.Args)
    yield from _method_problems(plugin)


def _argument_problems(args: Any) -> Iterator[str]:
    if not isinstance(args, type) or not issubclass(args, Spec):
        yield "Args must be a subclass of trimtab.Spec"
    try:
        msgspec.inspect.type_info(args)
    except Exception as error:
        yield f"the types of its Args cannot be read: {error}"


def _method_problems(plugin: PluginClass) -> Iterator[str]:
    """A method that is async where it should not be gives a true value, and so a wrong answer without an error."""
    for base in (scheduling.Plugin, Strategy, descheduling.EvictionFilter):
        for name, model in vars(base).items() if issubclass(plugin, base) else ():
            is_async = inspect.iscoroutinefunction(model)
            if inspect.isfunction(model) and inspect.iscoroutinefunction(getattr(plugin, name)) != is_async:
                yield f"{name} must {'be' if is_async else 'not be'} an async method"
            if name in ("deschedule", "balance") and inspect.isgeneratorfunction(getattr(plugin, name)):
                yield f"{name} must not be a generator: it offers its moves to planner.try_move"
