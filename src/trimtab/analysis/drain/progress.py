"""How far a drain in batches has come. It is written on the nodes, so that it outlasts the process."""

from enum import StrEnum
from hashlib import blake2b

from trimtab.cluster.state import Cluster

PROGRESS = "trimtab.io/drain"


class Stage(StrEnum):
    LISTED = "listed"
    """All are listed before any is cordoned. So from then on, a node without the annotation is a replacement."""
    CORDONED = "cordoned"
    EMPTIED = "emptied"
    DONE = "done"
    """The command for it has succeeded."""


def annotation(run: str, stage: Stage) -> str:
    """`run` is the same text whenever the same nodes are asked for."""
    return f"{blake2b(run.encode(), digest_size=6).hexdigest()}/{stage}"


def stages(run: str, cluster: Cluster) -> dict[str, Stage]:
    """By node. An emptied one that is open again has come back, whether or not its command was seen to end."""
    known, found = {annotation(run, stage): stage for stage in Stage}, {}
    for name, node in sorted(cluster.nodes.items()):
        if stage := known.get(node.annotations.get(PROGRESS, "")):
            found[name] = Stage.DONE if stage is Stage.EMPTIED and not node.unschedulable else stage
    return found


def unfinished(run: str, cluster: Cluster) -> tuple[str, ...] | None:
    """The nodes that an interrupted run has yet to see to, or None if there is no such run.

    Whoever has uncordoned all of them has called it off.
    """
    found = stages(run, cluster)
    left = tuple(name for name, stage in found.items() if stage is not Stage.DONE)
    is_on = any(found[name] is not Stage.LISTED and cluster.nodes[name].unschedulable for name in left)
    return left if is_on or (found and not left) else None
