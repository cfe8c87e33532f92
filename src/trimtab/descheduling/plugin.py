"""What strategies and eviction filters share. One instance serves one profile for one plan."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, TypeVar

from trimtab.cluster.state import Cluster
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Refusal
from trimtab.errors import PluginError, TrimtabError
from trimtab.formats.spec import Spec
from trimtab.objects.kinds import Kind
from trimtab.objects.pod import Pod

T = TypeVar("T")


class Plugin:
    name: ClassVar[str]
    """As a policy spells it. The class's own name, unless it says otherwise."""
    Args: ClassVar[type[Spec]] = Spec
    kinds: tuple[Kind, ...] = ()
    """Further kinds of object that it reads."""
    _POINTS: ClassVar[tuple[tuple[str, str], ...]] = ()
    """The extension points that a base class offers, each with the method to override."""

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__

    def __init__(self, args: Any) -> None:
        self.args = args

    @classmethod
    def extension_points(cls) -> frozenset[str]:
        return frozenset(
            point
            for base in cls.__mro__
            for point, method in vars(base).get("_POINTS", ())
            if getattr(cls, method) is not getattr(base, method)
        )


@dataclass(frozen=True, slots=True)
class EvictionContext:
    cluster: Cluster
    now: datetime
    options: PlanOptions


class EvictionFilter(Plugin):
    """Each method returns why the pod must stay, or None."""

    _POINTS = (("filter", "filter"), ("preEvictionFilter", "pre_eviction_filter"))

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
