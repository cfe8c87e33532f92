"""The cluster as a packing problem: pods that may move, the room on each node, and what the node costs."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Floats, Ints, Mask, Rows
from trimtab.descheduling.landing.replacement import likeness, renew
from trimtab.descheduling.measures.price import in_use, unit_price
from trimtab.descheduling.measures.utilization import Thresholds
from trimtab.descheduling.packing.domains import Crowding
from trimtab.descheduling.packing.preferences import attachment
from trimtab.descheduling.packing.rules import Balance, Rulebook, Rules, Tally
from trimtab.descheduling.packing.usage import MEASURED, Use
from trimtab.descheduling.plan import Refusal
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.workloads import next_requests
from trimtab.objects.pod import Pod
from trimtab.scheduling.devices.extended import countable

# What these filters say changes as pods move, so the search keeps count by itself.
_COUNTED = frozenset({"NodeResourcesFit", "NodePorts", "PodTopologySpread"})
_TRIFLE = 0.001  # the worth of a whole node's amount of a resource that has no price


class Packing(NamedTuple):
    """The end state that a steered Consolidate works towards for a whole cycle."""

    landings: tuple[tuple[str, str], ...] = ()
    """Each pod's UID and its new node, in an order in which every move is legal."""
    emptied: frozenset[str] = frozenset()
    filled: frozenset[str] = frozenset()
    """The empty nodes that come into use."""
    before: Crowding = {}  # noqa: RUF012 (it is never changed)
    holders: tuple[tuple[str, Refusal], ...] = ()
    """The pods that keep other nodes in use."""


class Bounds(NamedTuple):
    moves: float
    emptied: float  # nodes
    fewer: float  # by how many the nodes in use may fall
    saving_per_move: float
    floors: tuple[tuple[frozenset[str], int], ...] = ()  # so many of these nodes stay in use


@dataclass
class Problem:
    """Nodes and pods go by their places in `nodes` and `pods`."""

    nodes: list[str]
    prices: Floats
    in_use: Mask
    optional: Mask  # the nodes that may be emptied, and the empty ones that may be filled
    room: Ints  # by resource and node
    sizes: Floats  # the worth of each node's room if it were empty
    worth: Floats  # of a unit of each resource
    tallies: list[Tally]
    balances: list[Balance]
    pods: list[Pod]
    homes: list[int]
    needs: Ints  # by pod and resource
    allowed: list[Mask]  # by pod, the nodes other than its home that it could go to
    rules: list[Rules]
    liking: list[Ints | None]  # by pod, the weight of its preferred node affinity on each node
    attachments: list[int]  # by node
    bounds: Bounds
    floors: list[tuple[Mask, int]]


class Survey:
    """Gathers a problem, pod by pod."""

    def __init__(self, planner: Planner, targets: Thresholds, use: Use) -> None:
        self._use = use
        self._planner, self._cluster, self._targets = planner, planner.cluster, targets
        self._nodes = sorted(planner.cluster.nodes)  # so that the order of a dump decides nothing
        self._place = {name: at for at, name in enumerate(self._nodes)}
        self._rows: Rows = np.array([planner.cluster.columns.row_of[name] for name in self._nodes], np.intp)
        self._rulebook = Rulebook(planner.cluster, self._rows)
        self._kinds: dict[Hashable, tuple[Mask, Rules]] = {}
        self._masks: dict[bytes, Mask] = {}
        self._pods: list[Pod] = []
        self._allowed: list[Mask] = []
        self._rules: list[Rules] = []

    def add(self, pod: Pod, good: Mask) -> None:
        """`good` has the rows that the planner would accept for it, filters aside."""
        if (kind := likeness(pod.changed(node_name=""))) not in self._kinds:
            spreads = [each for each in self._planner.engine.spread_of(pod, self._cluster) if each.hard]
            self._kinds[kind] = self._filtered(pod), self._rulebook.rules(pod, spreads)
        (allowed, rules), home = self._kinds[kind], self._place[pod.node_name]
        good = good[self._rows]
        good[home] = True  # which lets replicas share one array
        allowed = allowed & good
        self._pods.append(pod)
        self._rules.append(rules)
        self._allowed.append(self._masks.setdefault(allowed.tobytes(), allowed))

    def problem(self, optional: Sequence[str], prices: Floats, bounds: Bounds) -> Problem:
        cluster, rows, pods = self._cluster, self._rows, self._pods
        wanted: list[Mapping[str, int]] = [next_requests(pod, cluster).wanted for pod in pods]
        resources = sorted({"pods"}.union(*wanted))
        room = np.array([self._room(resource)[rows] for resource in resources])
        worth = [unit_price(each) or _TRIFLE / max(1, cluster.columns.allocatable[each].max()) for each in resources]
        sizes = np.array(worth) @ (room + np.array([cluster.columns.requested[r][rows] for r in resources]))
        needs = [[each.get(r, 0) for r in resources] for each in wanted]
        for resource in MEASURED if self._use else ():  # a further resource, which has no price
            room, worth = np.vstack([room, self._use.room(resource, cluster)[rows]]), [*worth, 0]
            needs = [[*each, self._use.of_pod(pod).get(resource, 0)] for each, pod in zip(needs, pods, strict=True)]
        choosy = {pod.node_rules for pod in pods if pod.node_rules.preferred}
        liking = {rules: cluster.node_labels.preference(rules)[rows] for rules in choosy}
        floors = [(cluster.node_labels.named(nodes)[rows], least) for nodes, least in bounds.floors]
        return Problem(
            nodes=self._nodes,
            prices=prices[rows],
            in_use=in_use(cluster)[rows],
            optional=cluster.node_labels.named(optional)[rows],
            room=room,
            sizes=sizes,
            worth=np.array(worth),
            tallies=self._rulebook.tallies,
            balances=self._rulebook.balances,
            pods=pods,
            homes=[self._place[pod.node_name] for pod in pods],
            needs=np.array(needs, np.int64).reshape(-1, len(room)),
            allowed=self._allowed,
            rules=self._rules,
            liking=[liking.get(pod.node_rules) for pod in pods],
            attachments=[attachment(node, cluster) if choosy else 0 for node in self._nodes],
            bounds=bounds,
            floors=[
                (nodes, min(least, int(np.count_nonzero(nodes & in_use(cluster)[rows])))) for nodes, least in floors
            ],
        )

    def _room(self, resource: str) -> Ints:
        """Negative on a node that is above its target."""
        capacity = countable(resource, self._cluster, self._planner.engine.version)
        if resource in self._targets:
            capacity = (capacity * (self._targets[resource] / 100)).astype(np.int64)
        return capacity - self._cluster.columns.requested[resource]

    def _filtered(self, pod: Pod) -> Mask:
        """The nodes that the filters leave, apart from what the search counts by itself."""
        cluster = self._cluster
        with cluster.trial():
            cluster.remove("Pod", pod.key)
            new = renew(pod, cluster, self._planner.now)
            outcome = self._planner.engine.profile_for(new).filters.judge(new, cluster)
        allowed = cluster.columns.alive.copy()
        for plugin, rejections in outcome.steps:
            for each in rejections:
                if plugin != "InterPodAffinity" and not (each.resolvable and plugin in _COUNTED):
                    allowed &= ~each.mask
        return allowed[self._rows]
