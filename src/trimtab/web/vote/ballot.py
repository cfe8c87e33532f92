"""Who has chosen which node in this round."""

from collections import Counter
from typing import NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.errors import InputError

_MOST_CANDIDATES = 48  # what a phone can list
_MOST_VOTERS = 10_000


class Choice(NamedTuple):
    node: str | None = None
    turn: int = 0
    """A phone numbers its votes, since they may arrive out of order."""


class News(NamedTuple):
    """What the phones are told of the round's latest pod."""

    number: int
    node: str | None
    chosen: bool


class Ballot:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._choices: dict[str, Choice] = {}
        self._votes: Counter[str] = Counter()
        self.round = 1
        self.news: News | None = None
        self.turned_away: set[str] = set()
        """The voters whose latest vote was refused for coming among too many."""

    def tally(self) -> dict[str, int]:
        """Every candidate, by name."""
        return {name: self._votes[name] for name in sorted(self._cluster.nodes)[:_MOST_CANDIDATES]}

    def choice_of(self, voter: str) -> Choice:
        return self._choices.get(voter, Choice())

    def cast(self, voter: str, node: str, turn: int = 0) -> None:
        """A later vote replaces an earlier one."""
        if node not in self.tally():
            raise InputError("that node is not on the ballot")
        earlier = self.choice_of(voter)
        if turn < earlier.turn:
            return
        if earlier.node:
            self._votes[earlier.node] -= 1
        elif len(self._choices) >= _MOST_VOTERS:
            raise InputError("this round is full")
        self._choices[voter] = Choice(node, turn)
        self._votes[node] += 1
        self.turned_away.discard(voter)

    def turn_away(self, voter: str) -> None:
        if len(self.turned_away) < _MOST_VOTERS:
            self.turned_away.add(voter)

    def clear(self) -> None:
        self._choices.clear()
        self._votes.clear()
        self.turned_away.clear()
        self.round += 1
        self.news = None
