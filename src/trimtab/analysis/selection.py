"""The pods and nodes that a person means by a name, a selector or a zone."""

from collections.abc import Sequence
from difflib import get_close_matches

from trimtab.analysis.simulation.nodes import in_zone
from trimtab.cluster.state import Cluster
from trimtab.errors import InputError
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import Selector, parse_selector


def pod_named(name: str, cluster: Cluster) -> Pod:
    if pod := cluster.pods.get(name if "/" in name else f"default/{name}"):
        return pod
    same_name = [key for key in cluster.pods if key.endswith("/" + name.rpartition("/")[2])]
    close = same_name or get_close_matches(name, [key for key in cluster.pods if key[:3] == name[:3]][:5000], n=1)
    raise InputError(f"there is no pod {name!r}" + (f"; did you mean {close[0]}?" if close else ""))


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
