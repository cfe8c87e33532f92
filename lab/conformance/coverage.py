"""Counts what the compared decisions exercised."""

import re
from collections import Counter
from collections.abc import Iterator

from lab.conformance.case import Answer
from trimtab.scheduling.decision import Decision
from trimtab.scheduling.registry import PLUGINS

_PARTICULARS = re.compile(r'"[^"]*"|\{[^}]*\}|\S+/probe-\S+')


class Coverage:
    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.rejected: Counter[str] = Counter()
        self.scored: Counter[str] = Counter()
        self.told_apart: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()

    def add(self, ours: Decision, real: Answer) -> None:
        self.outcomes[_outcome(real)] += 1
        self.rejected.update(ours.outcome.removed_by().keys())
        for plugin in {plugin for scores in real.scores.values() for plugin in scores}:
            self.scored[plugin] += 1
            self.told_apart[plugin] += len({scores[plugin] for scores in real.scores.values()}) > 1
        if real.message:
            self.reasons.update({_PARTICULARS.sub("…", reason) for reason in ours.outcome.reasons()})

    def lines(self) -> Iterator[str]:
        yield from (f"{count:6}  {outcome}" for outcome, count in self.outcomes.most_common())
        yield f"\n{'Decisions in which a plugin':32}{'rejected':>9}{'scored':>9}{'scored unevenly':>17}"
        for name in PLUGINS:
            if self.rejected[name] or self.scored[name]:
                yield f"{name:32}{self.rejected[name]:9}{self.scored[name]:9}{self.told_apart[name]:17}"
        yield "\nReasons in the messages that were compared"
        yield from (f"{count:6}  {reason}" for reason, count in self.reasons.most_common())


def _outcome(real: Answer) -> str:
    if real.error:
        return "ended in an error in kube-scheduler"
    if real.feasible:
        return "chose among several nodes" if len(real.feasible) > 1 else "had one node to take"
    if real.victims:
        return "preempted, choosing among several nodes" if len(real.victims) > 1 else "preempted on the one node"
    return "fitted nowhere"
