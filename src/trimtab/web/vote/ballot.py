"""Who has chosen which node in this round."""

from collections import Counter

from trimtab.cluster.state import Cluster
from trimtab.errors import InputError

_MOST_CANDIDATES = 48  # what a phone can list
_MOST_VOTERS = 10_000


class Ballot:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._choices: dict[str, str] = {}
        self._votes: Counter[str] = Counter()
        self.winner: str | None = None
        """Where the last deployment landed."""

    def tally(self) -> dict[str, int]:
        """Every candidate, by name."""
        return {name: self._votes[name] for name in sorted(self._cluster.nodes)[:_MOST_CANDIDATES]}

    def choice_of(self, voter: str) -> str | None:
        return self._choices.get(voter)

    def cast(self, voter: str, node: str) -> None:
        """A second vote replaces the first."""
        if node not in self.tally():
            raise InputError("that node is not on the ballot")
        if earlier := self._choices.get(voter):
            self._votes[earlier] -= 1
        elif len(self._choices) >= _MOST_VOTERS:
            raise InputError("this round is full")
        self._choices[voter] = node
        self._votes[node] += 1

    def clear(self) -> None:
        self._choices.clear()
        self._votes.clear()
        self.winner = None
