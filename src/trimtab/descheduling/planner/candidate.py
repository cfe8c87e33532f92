"""A pod that a strategy offers, with all that it takes to validate its move, now or just before the eviction."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.marks import Marks
from trimtab.descheduling.goals import Goal, Guard, Worth
from trimtab.descheduling.landing.target import Target, excluded_for
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Move, Refusal
from trimtab.descheduling.plugin import EvictionContext
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import Selector

Check = tuple[str, Callable[[Pod, EvictionContext], str | Refusal | None]]  # with the name of its plugin


class Terms(NamedTuple):
    """What holds for every move of one strategy in one profile."""

    strategy: str
    filters: tuple[Check, ...]
    pre_eviction_filters: tuple[Check, ...]
    guards: list[tuple[str, Guard]]  # of the whole policy, each with the name of its strategy
    options: PlanOptions
    node_selector: Selector | None
    marks: Marks = Marks()
    scratch: frozenset[str] = frozenset()  # the emptyDirs that the policy says hold no data


@dataclass(frozen=True, slots=True)
class Candidate:
    pod: Pod
    goal: Goal
    terms: Terms
    to: str = ""
    """The node that a steered landing keeps for as long as it is good."""

    def target(self, cluster: Cluster, now: datetime) -> Target:
        excluded = (
            *self.terms.marks.excluded(self.goal, cluster),
            *excluded_for(self.pod, cluster, now, self.terms.options.suspect_nodes),
        )
        return Target(self.pod, self.goal, self.terms.strategy, self.terms.guards, cluster, excluded)

    @property
    def may_strand(self) -> bool:
        if self.goal.allows_pending or self.goal.waits_for:
            return True
        return self.terms.options.allow_pending and self.goal.is_worth(Worth.STRAND)


@dataclass(frozen=True, slots=True)
class Command:
    """A candidate that was accepted. A plan shows only `move`; carrying it out takes the rest."""

    move: Move
    candidate: Candidate

    @property
    def pod(self) -> Pod:
        return self.candidate.pod

    @property
    def goal(self) -> Goal:
        return self.candidate.goal
