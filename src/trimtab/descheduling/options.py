"""What a plan depends on besides the cluster, the policy and the scheduler."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from trimtab.descheduling.plan import Move, NodeClasses
from trimtab.descheduling.price_list import PriceList


@dataclass(frozen=True, slots=True)
class PlanOptions:
    """The flags that `plan` and `descheduler` share."""

    verify: bool = True
    allow_unverified: bool = False
    allow_pending: bool = False
    move_jobs: bool = False
    own_schedulers: frozenset[str] = frozenset({"trimtab"})
    allow_outage: bool | None = None
    """None leaves it to each profile's `noOutage`, and so refuses by default."""
    surge: bool | None = None
    """True prefers a surge and False forbids it. None surges where an eviction would be an outage or over budget."""
    may_patch_pods: bool = True
    """Whether the process that makes the moves has the right that a surge needs."""
    steer: bool = False
    min_ready: timedelta = timedelta(seconds=60)
    """A replacement is proven once it has been Ready for this long, and for its workload's minReadySeconds."""
    best_fit: bool = False
    """Consolidate tries only as many nodes as could go, and takes the first packing that it finds."""
    prices: PriceList | None = None
    """Takes the place of Consolidate's `prices`."""
    suspect_nodes: Mapping[str, str] = field(default_factory=dict)
    """Nodes that take no landings, each with a reason that completes "it would land on a, but ..."."""


@dataclass(frozen=True, slots=True)
class Usage:
    """Measured usage: cpu in millicores, memory in bytes. Leave out whatever is missing or stale."""

    nodes: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    pods: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """By `namespace/name`."""
    queries: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Prometheus query, then node, to a share between 0 and 1."""


@dataclass(frozen=True, slots=True)
class SoFar:
    """What has happened so far in a cycle that plans more than once."""

    evicted: Sequence[Move] = ()
    """They count against the policy's limits."""
    replacements: frozenset[str] = frozenset()
    """UIDs of the pods that took their places. None moves again in this cycle."""
    leave_alone: Mapping[str, str] = field(default_factory=dict)
    """Workload, as `Move.workload` spells it, to the reason."""
    classes: Sequence[NodeClasses] = ()
    """`Plan.classes` of the cycle's first plan, since earlier moves would hide the imbalance."""
    not_removed: Mapping[str, datetime] = field(default_factory=dict)
    """The nodes that were emptied long ago and are still there, each with when."""
