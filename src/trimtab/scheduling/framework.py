"""What a scheduler plugin is: a class that overrides the extension points it needs.

Filters and scores work on all nodes at once, as arrays with an entry for each row of the cluster. `filter_node` and
`score_node` are the same points one node at a time, for plugins that want simplicity more than speed.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from trimtab.cluster.arrays import Ints, Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.formats.spec import Spec
from trimtab.objects.device_claims import ResourceClaim
from trimtab.objects.kinds import Kind, KubeObject
from trimtab.objects.node import Node
from trimtab.objects.pod import Pod
from trimtab.scheduling.versions import Version

MAX_SCORE = 100

Scores = Ints | int | None  # one for each of the rows asked about; the same for all; or None to skip the pod
PodTest = Callable[[Pod], bool]


class Rejection(NamedTuple):
    """Nodes that a filter turns down. A node is told only a plugin's first reason, and those that stack on it."""

    mask: Mask
    reason: str
    resolvable: bool = True  # whether evicting pods from the node could help
    stacks: bool = False
    detail: str = ""  # what `explain` adds to a reason that must keep kube-scheduler's words
    movable: bool = False  # moving pods off the node could help, although no scheduler would preempt them for it
    fatal: bool = False  # an error: if any node is told it, the pod goes nowhere


class Unschedulable(Exception):
    """Raised by `pre_filter`, `post_filter`, `reserve`, `permit` or `pre_bind` to turn the pod down for now."""


class Preemption(NamedTuple):
    node: str
    victims: tuple[Pod, ...]  # the most important first
    budget_violations: int = 0


class Deallocation(NamedTuple):
    """A claim that must give up its devices before the pod is tried again."""

    claim: ResourceClaim
    remark: str


class Verdict(NamedTuple):
    """Why a node was turned down."""

    plugin: str
    reasons: tuple[str, ...]
    resolvable: bool


class Filtering(Protocol):
    """The outcome of the filters, as `post_filter` sees it."""

    @property
    def feasible(self) -> Mask: ...

    @property
    def unasked(self) -> Collection[str]:
        """The plugins whose `pre_filter` did not run, because an earlier one refused the pod."""

    def resolvable(self) -> Mask:
        """The rejected nodes on which evicting pods could help."""

    def verdict(self, node: str) -> Verdict | None: ...


class Filters(Protocol):
    """A profile's filters, for a `post_filter` that wants to run them again."""

    @property
    def plugins(self) -> "tuple[Plugin, ...]": ...

    def run(self, pod: Pod, cluster: Cluster, candidates: Mask, without: "Plugin | None" = None) -> Filtering: ...

    def rivals(self, pod: Pod, cluster: Cluster) -> PodTest: ...


class Api(Protocol):
    """The API server, for the plugins of the binding cycle."""

    async def call(self, method: str, path: str, body: Any = None) -> Any:
        """Sends plain data as JSON (for PATCH, a merge patch) and returns the reply's. Raises TrimtabError."""


class NoArgs(Spec, frozen=True):
    pass


_METHODS: dict[str, tuple[str, ...]] = {
    "preEnqueue": ("pre_enqueue",),
    "queueSort": ("queue_key",),
    "preFilter": ("pre_filter",),
    "filter": ("filter", "filter_node"),
    "postFilter": ("post_filter",),
    "preScore": ("pre_score",),
    "score": ("score", "score_node"),
    "reserve": ("reserve", "unreserve"),
    "permit": ("permit",),
    "preBind": ("pre_bind",),
    "bind": ("bind",),
    "postBind": ("post_bind",),
    # These run only for gangs, so nothing runs at them here.
    "placementGenerate": (),
    "placementScore": (),
    "podGroupPostFilter": (),
}


class Plugin:
    """A scheduler plugin. It holds no state about the cluster, since plans try pods on copies of it."""

    name: ClassVar[str]  # in configuration files; the class's name unless set
    Args: ClassVar[type[Any]] = NoArgs
    kinds: tuple[Kind, ...] = ()  # further kinds to read and watch; `__init__` may set them from the arguments
    node_only: ClassVar[bool] = False  # its filter never looks at other pods, which makes preemption much faster
    also_at: ClassVar[tuple[str, ...]] = ()  # points where configurations may list it, though it has no work there

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__

    def __init__(self, args: Any = None, version: Version | None = None) -> None:
        self.args = self.Args() if args is None else args
        self.version = version or Version()

    @classmethod
    def implements(cls, point: str) -> bool:
        return any(getattr(cls, method) is not getattr(Plugin, method) for method in _METHODS[point])

    @classmethod
    def extension_points(cls) -> frozenset[str]:
        return frozenset(filter(cls.implements, _METHODS)) | frozenset(cls.also_at)

    def pre_enqueue(self, pod: Pod) -> str | None:
        """Why the pod may not enter the queue yet, if so."""
        return None

    def queue_key(self, pod: Pod) -> tuple[Any, ...]:
        """Pods with smaller keys are tried first; equal ones in order of arrival."""
        return ()

    def pre_filter(self, pod: Pod, cluster: Cluster) -> Collection[str] | None:
        """The only nodes worth filtering, or None for all. Raises Unschedulable if no node can do."""
        return None

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> Iterable[Rejection]:
        """The nodes that cannot take the pod. What the masks say of rows outside `candidates` is ignored."""
        judge, rows = self.filter_node, candidates.nonzero()[0]
        reasons = [judge(pod, node, cluster) for node in cluster.node_labels.nodes_at(rows)]
        if reasons.count(None) == len(reasons):
            return
        rejected: defaultdict[str, list[int]] = defaultdict(list)
        for at, reason in enumerate(reasons):
            if reason is not None:
                rejected[reason].append(at)
        for reason, places in rejected.items():
            mask = np.zeros(len(candidates), np.bool_)
            mask[rows[places]] = True
            yield Rejection(mask, reason, resolvable=not self.node_only)

    def filter_node(self, pod: Pod, node: Node, cluster: Cluster) -> str | None:
        """Why the node cannot take the pod, or None if it can."""
        return None

    def rivals(self, pod: Pod, cluster: Cluster) -> PodTest | None:
        """Which other pods could change this filter's verdict by coming or going. None if none can."""
        return None if self.node_only else lambda other: True

    def post_filter(
        self, pod: Pod, cluster: Cluster, outcome: Filtering, filters: Filters
    ) -> Preemption | Deallocation | str | None:
        """Runs when nothing fits. Gives a way to make room, or words to add to the pod's message.

        Raises Unschedulable to have the last word, so that no later plugin preempts.
        """
        return None

    def pre_score(self, pod: Pod, cluster: Cluster, rows: Rows) -> bool:
        """False leaves this plugin's score out for the pod."""
        return True

    def score(self, pod: Pod, cluster: Cluster, rows: Rows) -> Scores:
        """How good each of these feasible rows is: from 0 to 100, once `normalize` has run."""
        judge = self.score_node
        scores = [judge(pod, node, cluster) for node in cluster.node_labels.nodes_at(rows)]
        try:
            return np.frombuffer(bytearray(scores), np.uint8).astype(np.int64)  # four times as fast, for small integers
        except (TypeError, ValueError):
            return np.array(scores)

    def score_node(self, pod: Pod, node: Node, cluster: Cluster) -> int:
        return 0

    def normalize(self, scores: Ints) -> Ints | int:
        return scores

    def reserve(self, pod: Pod, node: str, cluster: Cluster) -> Iterable[KubeObject]:
        """Runs once a node is chosen, also in plans. Gives objects as they will be when the pod is bound."""
        return ()

    def unreserve(self, pod: Pod, node: str, cluster: Cluster) -> None:
        """Runs when a reserved pod is not bound after all."""

    async def permit(self, pod: Pod, node: str, cluster: Cluster) -> None:
        """Holds the binding back for as long as it waits. Raises Unschedulable to refuse."""

    async def pre_bind(self, pod: Pod, node: str, cluster: Cluster, api: Api) -> None:
        """Work that must be done before the pod is bound."""

    async def bind(self, pod: Pod, node: str, cluster: Cluster, api: Api) -> bool:
        """Binds the pod, or leaves it to the next plugin by returning False."""
        return False

    async def post_bind(self, pod: Pod, node: str, cluster: Cluster, api: Api) -> None:
        """Runs after the pod is bound."""


def scaled(scores: Ints) -> Ints | int:
    """Non-negative scores as a share of the highest, from 0 to 100: the usual `normalize`."""
    highest = scores.item(scores.argmax())
    return scores * MAX_SCORE // highest if highest else 0
