"""The base classes of strategies and eviction filters. One instance serves one profile for one plan."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Guard
from trimtab.descheduling.inputs import PlanOptions
from trimtab.descheduling.plan import Refusal
from trimtab.errors import PluginError, TrimtabError
from trimtab.formats.spec import Spec
from trimtab.objects.kinds import Kind
from trimtab.objects.pod import Pod

if TYPE_CHECKING:
    from trimtab.descheduling.planner import Planner

T = TypeVar("T")


class Plugin:
    name: ClassVar[str]
    """As a policy spells it. The class's own name, unless it says otherwise."""
    Args: ClassVar[type[Spec]] = Spec
    kinds: tuple[Kind, ...] = ()
    """Further kinds of object that it reads."""

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__

    def __init__(self, args: Any) -> None:
        self.args = args

    @classmethod
    def extension_points(cls) -> frozenset[str]:
        methods = {
            "deschedule": (Strategy, "deschedule"),
            "balance": (Strategy, "balance"),
            "filter": (EvictionFilter, "filter"),
            "preEvictionFilter": (EvictionFilter, "pre_eviction_filter"),
        }
        return frozenset(
            point
            for point, (base, method) in methods.items()
            if issubclass(cls, base) and getattr(cls, method) is not getattr(base, method)
        )


class Strategy(Plugin):
    """Picks pods and offers them to `planner.try_move`. It never changes the cluster itself.

    Override `deschedule` or `balance`: every profile's `deschedule` strategies run before any `balance` strategy.
    """

    def prepare(self, planner: Planner) -> Iterable[Guard]:
        """Sees the cluster before anything moves. Returns the measures that other moves must not worsen."""
        return ()

    def deschedule(self, planner: Planner) -> None:
        raise NotImplementedError

    def balance(self, planner: Planner) -> None:
        raise NotImplementedError


@dataclass(frozen=True, slots=True)
class EvictionContext:
    cluster: Cluster
    now: datetime
    options: PlanOptions


class EvictionFilter(Plugin):
    """Each method returns why the pod must stay, or None."""

    def filter(self, pod: Pod, context: EvictionContext) -> str | Refusal | None:
        """Asked first, and whenever a strategy wants to know which pods it may count on."""
        return None

    def pre_eviction_filter(self, pod: Pod, context: EvictionContext) -> str | Refusal | None:
        """Asked once the cheaper checks have passed."""
        return None


def call(plugin: str, function: Callable[..., T], *arguments: Any) -> T:
    """Runs a plugin's code, and names the plugin if it raises."""
    try:
        return function(*arguments)
    except TrimtabError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(plugin, f"{type(error).__name__}: {error}") from error
