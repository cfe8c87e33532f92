"""LimitRanges, which matter only to pods that are still to be made from a manifest."""

from trimtab.objects.meta import FrozenMap, Stored, Wire, WireObject
from trimtab.objects.quantity import Quantity, read_amounts

_Quantities = dict[str, Quantity] | None


class LimitRange(Stored, frozen=True):
    default_requests: FrozenMap[Quantity]
    default_limits: FrozenMap[Quantity]
    bounds: tuple[tuple[str, str, int, int | None], ...]  # Container or Pod, the resource, its least and its most


class _Item(Wire, frozen=True):
    type: str = ""
    min: _Quantities = None
    max: _Quantities = None
    default: _Quantities = None
    default_request: _Quantities = None


class _Spec(Wire, frozen=True):
    limits: tuple[_Item, ...] | None = None


class WireLimitRange(WireObject, frozen=True):
    spec: _Spec | None = None


def read_limit_range(wire: WireLimitRange) -> LimitRange:
    """Fills in the defaults as the API server does, since this may be a manifest too."""
    requests, limits, bounds = dict[str, Quantity](), dict[str, Quantity](), []
    for item in (wire.spec or _Spec()).limits or ():
        least, most = (read_amounts(each, "spec.limits", unchecked=True) for each in (item.min, item.max))
        bounds += [(item.type, name, least.get(name, 0), most.get(name)) for name in sorted(least | most)]
        if item.type == "Container":
            limits |= (item.max or {}) | (item.default or {})
            requests |= (item.min or {}) | limits | (item.default_request or {})
    return LimitRange(wire.metadata.key, FrozenMap(requests), FrozenMap(limits), tuple(bounds))
