"""What a strategy sees of the plan that is being made."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import datetime
from itertools import islice

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster, Trial
from trimtab.descheduling.eligibility.marks import Marks
from trimtab.descheduling.freed import Freed
from trimtab.descheduling.goals import Goal
from trimtab.descheduling.measures.nodes import ready_nodes
from trimtab.descheduling.options import PlanOptions, SoFar, Usage
from trimtab.descheduling.plan import Move, NodeClasses, Refusal
from trimtab.descheduling.planner.candidate import Terms
from trimtab.descheduling.planner.draft import Draft, Verdict
from trimtab.descheduling.planner.lookahead import Lookahead
from trimtab.objects.node import Node
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import Selector
from trimtab.scheduling.engine import Engine


class Planner:
    """One strategy's handle, in one profile. Everything that it lists comes in the order of names."""

    def __init__(self, draft: Draft, profile: str, terms: Terms) -> None:
        self._draft = draft
        self._terms = terms
        self.profile = profile
        self.strategy = terms.strategy
        self.cluster: Cluster = draft.cluster
        """As it will be after the moves so far, with pending pods placed. Only read it."""
        self.engine: Engine = draft.validator.engine
        self.now: datetime = draft.validator.now
        self.so_far: SoFar = draft.so_far
        self.usage: Usage = draft.usage
        self.nodes: Sequence[Node] = draft.nodes
        """The Ready nodes that the policy's nodeSelector admits."""
        self.node_selector: Selector | None = draft.node_selector
        self.options: PlanOptions = terms.options
        self.marks: Marks = terms.marks

    @property
    def node_mask(self) -> Mask:
        """`nodes`, by row."""
        return ready_nodes(self.cluster, self.node_selector)

    @property
    def moves(self) -> Sequence[Move]:
        """Every strategy's moves so far."""
        return [command.move for command in self._draft.commands]

    @property
    def move_count(self) -> int:
        return len(self._draft.commands)

    def pods_on(self, node: str, *, finished: bool = False) -> list[Pod]:
        """The pods that may be offered: not terminating, not moving already, and not new in this cycle."""
        pods = self._draft.offered[node].values()
        return list(pods) if finished or node not in self._draft.with_finished else [p for p in pods if not p.finished]

    def pods(self, *, finished: bool = False) -> Iterator[Pod]:
        for node in self.nodes:
            yield from self.pods_on(node.key, finished=finished)

    def by_availability(self, pods: Iterable[Pod]) -> list[Pod]:
        """Those that are not Ready first, and a workload's only Ready pod last. Otherwise the order stays."""
        return sorted(pods, key=self._draft.validator.importance)

    def protection(self, pod: Pod, *, pre_eviction: bool = False) -> Refusal | None:
        """Why the profile's filters keep a pod. `try_move` asks by itself."""
        checks = self._terms.filters + self._terms.pre_eviction_filters if pre_eviction else self._terms.filters
        return self._draft.validator.filtered(pod, checks)

    def doubt(self, pod: Pod) -> str | None:
        """Why the pod's scheduler cannot be predicted, unless --allow-unverified waives that."""
        return None if self.options.allow_unverified else self._draft.validator.forecast.doubt(pod)

    def try_move(self, pods: Pod | Sequence[Pod], goal: Goal, *, record: bool = True) -> Verdict:
        """Moves the pods, in order, if every one may go and its replacement would meet the goal. Else none moves.

        A refusal goes into the plan, unless `record` is off: a search can try many groups and report one reason.
        """
        group = [pods] if isinstance(pods, Pod) else list({pod.key: pod for pod in pods}.values())
        return self._draft.try_move(group, goal, self.profile, self._terms, record)

    def trial(self) -> AbstractContextManager[Trial]:
        """Undoes the moves of its block, with their share of budgets and limits, unless it is kept. Trials nest."""
        return self._draft.trial()

    @contextmanager
    def lookahead(self) -> Iterator[Lookahead]:
        """A trial that is always undone, in which moves spend no disruption budget."""
        with self._draft.trial():
            yield Lookahead(self._draft, self.profile, self._terms)

    def report(self, freed: Freed) -> None:
        self._draft.freed = freed

    def skip(self, pod: Pod, refusal: Refusal, *, along_with: Sequence[Pod] = ()) -> None:
        """Records a pod that the strategy wanted and gave up on by itself, and any that stay because it does."""
        self._draft.skip_all([*along_with, pod], pod, refusal, self.profile, self.strategy)

    def note(self, text: str) -> None:
        self._draft.notes.append(self._signed(text))

    def warn(self, text: str) -> None:
        self._draft.warnings.append(self._signed(text))

    def classes(self, fresh: NodeClasses) -> NodeClasses:
        """Reports how the strategy classes the nodes. In a cycle's later plans, the first plan's answer stands."""
        self._draft.classes.append(self.first_classes() or replace(fresh, profile=self.profile, strategy=self.strategy))
        return self._draft.classes[-1]

    def first_classes(self) -> NodeClasses | None:
        """What `classes` is about to return in a cycle's later plans."""
        own = (self.profile, self.strategy)
        # Profiles may share a name, and then only their order tells them apart.
        namesakes = sum((each.profile, each.strategy) == own for each in self._draft.classes)
        earlier = islice(
            (each for each in self.so_far.classes if (each.profile, each.strategy) == own), namesakes, None
        )
        return next(earlier, None)

    def _signed(self, text: str) -> str:
        return f"{self.strategy} (profile {self.profile}): {text}" if self.profile else f"{self.strategy}: {text}"
