"""What operators do with their pods when a node is cordoned. Each row was read in that operator's source."""

from enum import Enum, auto
from typing import NamedTuple

from trimtab.objects.pod import Pod


class OnCordon(Enum):
    SWITCHES_OVER = auto()
    """It promotes another instance in the primary's place."""
    LIFTS_BUDGET = auto()
    """The pod belongs to its node. Its budget is deleted once no volume of the driver is attached there."""


class Operator(NamedTuple):
    name: str
    on_cordon: OnCordon
    primary: tuple[tuple[str, str], ...] = ()
    """Labels, any of which marks the primary."""
    scratch: tuple[str, ...] = ()
    """The emptyDirs that it gives every pod, and that hold no data."""
    driver: str = ""


# By the API group and kind of the pod's controller.
_OPERATORS = {
    # internal/controller/replicas.go: it waits until all instances are Ready and none shares the primary's node, and
    # then picks one on a node that is not cordoned. A lone instance keeps its budget.
    ("postgresql.cnpg.io", "Cluster"): Operator(
        "CloudNativePG",
        OnCordon.SWITCHES_OVER,
        primary=(("cnpg.io/instanceRole", "primary"), ("role", "primary")),
        scratch=("scratch-data", "shm"),
    ),
    # controller/instance_manager_controller.go: by default it also keeps the budget while the node has a volume's last
    # healthy replica, which only its own objects show. It puts no pod back on a cordoned node.
    ("longhorn.io", "InstanceManager"): Operator("Longhorn", OnCordon.LIFTS_BUDGET, driver="driver.longhorn.io"),
}
_KINDS = frozenset(kind for _, kind in _OPERATORS)


def operator_of(pod: Pod) -> Operator | None:
    for owner in pod.owners:
        if owner.kind in _KINDS and owner.controller:
            return _OPERATORS.get((owner.api_version.partition("/")[0], owner.kind))
    return None


def belongs_to_node(pod: Pod) -> bool:
    """Its operator keeps one on each node, as a DaemonSet would."""
    return (operator := operator_of(pod)) is not None and operator.on_cordon is OnCordon.LIFTS_BUDGET


def is_primary(pod: Pod) -> bool:
    return (operator := operator_of(pod)) is not None and not pod.labels.items().isdisjoint(operator.primary)
