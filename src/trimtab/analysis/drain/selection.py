"""Which nodes a drain is for."""

from collections.abc import Sequence
from difflib import get_close_matches

from trimtab.analysis.simulation.nodes import in_zone
from trimtab.cluster.state import Cluster
from trimtab.errors import InputError
from trimtab.objects.selectors import Selector, parse_selector


def selector_of(flag: str, text: str) -> Selector:
    """An empty one, as from an unset variable, would match everything."""
    if not text.strip():
        raise InputError(f"{flag}: the selector is empty")
    try:
        return parse_selector(text)
    except ValueError as error:
        raise InputError(f"{flag}: {error}") from None


def node_named(name: str, cluster: Cluster) -> str:
    if (bare := name.removeprefix("node/")) in cluster.nodes:
        return bare
    close = get_close_matches(bare, cluster.nodes, 1)
    raise InputError(f"there is no node {name!r}" + (f"; did you mean {close[0]}?" if close else ""))


def nodes_chosen(
    names: Sequence[str], selector: Selector | None, zone: str | None, cluster: Cluster
) -> tuple[str, ...]:
    """By name, or else those that have both the labels and the zone."""
    if names:
        return tuple(sorted({node_named(name, cluster) for name in names}))
    nodes = cluster.nodes.values() if zone is None else in_zone("--zone", zone, cluster)
    if chosen := sorted(node.key for node in nodes if selector is None or selector.matches(node.labels)):
        return tuple(chosen)
    raise InputError(f"--selector: no node{f' in {zone}' if zone else ''} matches {selector}")
