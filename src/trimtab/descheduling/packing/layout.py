"""Where every pod is in one candidate end state, with changes that can be undone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from trimtab.cluster.arrays import Floats, Ints, Mask
from trimtab.descheduling.packing.problem import Problem
from trimtab.descheduling.packing.rules import shift

NOWHERE = -1


class Layout:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.at = list(problem.homes)
        self.on: list[dict[int, None]] = [{} for _ in problem.nodes]
        for pod, node in enumerate(self.at):
            self.on[node][pod] = None
        self.natives = [list(pods) for pods in self.on]
        self.in_use = problem.in_use.copy()
        self.room = problem.room.copy()
        self.slack: Floats = problem.worth @ problem.room
        self.sizes: list[float] = (problem.needs @ problem.worth).tolist()
        self.saving = 0.0
        self.moves = 0
        self.regret = 0  # how much less the pods like their places than they did
        self.work = 0  # how often it has looked over all nodes
        self.displaced: set[int] = set()  # the pods that leave a node which stays
        self._needs = list(problem.needs)
        self._columns = [need[:, None] for need in problem.needs]
        self._by_node = list(self.room.T)
        self._prices: list[float] = problem.prices.tolist()
        self._counts = [dict(tally.counts) for tally in problem.tallies]
        self._spread = [dict(balance.counts) for balance in problem.balances]  # a pod with no node counts as at home
        self._spreading: list[set[int]] = [set() for _ in problem.balances]  # the pods that move
        self._unchecked: set[int] = set()  # the balances whose pods have moved since `has_order`
        self._followers: defaultdict[int, list[int]] = defaultdict(list)  # by tally, the pods that need its company
        for pod, rules in enumerate(problem.rules):
            for tally in rules.company:
                self._followers[tally].append(pod)
        self._deserted: set[int] = set()  # those tallies that have lost a pod since `has_order`
        self._journal: list[tuple[int, int]] = []  # a pod and where it was, or NOWHERE and a node that was switched

    def move(self, pod: int, node: int) -> None:
        self._journal.append((pod, self.at[pod]))
        self._move(pod, node)

    def switch(self, node: int) -> None:
        """Takes an empty node into use, or a used one out of it."""
        self._journal.append((NOWHERE, node))
        self._switch(node)

    def empty(self, node: int) -> list[int]:
        """Gives its pods, which are then on no node."""
        pods = list(self.on[node])
        self.switch(node)
        for pod in pods:
            self.move(pod, NOWHERE)
        return pods

    def become(self, at: Sequence[int], in_use: Mask) -> None:
        for node in (in_use != self.in_use).nonzero()[0].tolist():
            self.switch(node)
        for pod, node in enumerate(at):
            if node != self.at[pod]:
                self.move(pod, node)

    def mark(self) -> int:
        return len(self._journal)

    def undo(self, mark: int) -> None:
        while len(self._journal) > mark:
            pod, node = self._journal.pop()
            if pod == NOWHERE:
                self._switch(node)
            else:
                self._move(pod, node)

    def fullness(self) -> Floats:
        """For each node, the worth of what is requested on it, over its price."""
        fullness: Floats = (self.problem.sizes - self.slack) / (self.problem.prices + 1e-9)
        return fullness

    def with_room(self, pod: int) -> Mask:
        """Open or not."""
        self.work += 1
        fitting: Mask = np.logical_and.reduce(self.room >= self._columns[pod]) & self.problem.allowed[pod]
        return fitting

    def shortages(self, pod: int) -> Floats:
        """For each node, the worth of what it lacks for the pod."""
        self.work += 1
        shortages: Floats = self.problem.worth @ np.maximum(self._columns[pod] - self.room, 0)
        return shortages

    def lack(self, pod: int, node: int) -> Ints:
        lack: Ints = self._needs[pod] - self._by_node[node]
        return lack

    def lowest(self, pod: int, costs: Floats) -> int:
        """The node of the lowest finite cost that the pod's rules allow. It spoils `costs`."""
        while costs[node := int(costs.argmin())] < np.inf:
            if self.obeys(pod, node):
                return node
            costs[node] = np.inf
        return NOWHERE

    def obeys(self, pod: int, node: int) -> bool:
        for tally, limit in self.problem.rules[pod].limits:
            domain = self.problem.tallies[tally].domains[node]
            if domain >= 0 and self._counts[tally].get(domain, 0) >= limit:
                return False
        if node == (home := self.problem.homes[pod]):
            return True
        for number in self.problem.rules[pod].balances:
            balance = self.problem.balances[number]
            if not balance.allows(self._spread[number], balance.domains[home], balance.domains[node]):
                return False
        return self._has_company(pod, node)

    def _has_company(self, pod: int, node: int) -> bool:
        rules = self.problem.rules[pod]
        for tally in rules.company:
            domain, itself = (
                self.problem.tallies[tally].domains[node],
                self.at[pod] == node and tally in rules.counted_in,
            )
            if domain < 0 or self._counts[tally].get(domain, 0) <= itself:
                return False
        return True

    def fits_at_home(self, pod: int) -> bool:
        """A node that holds only its own pods is no worse than it was."""
        home, homes = self.problem.homes[pod], self.problem.homes
        if not self.in_use[home]:
            return False
        if self.lack(pod, home).max() <= 0 and self.obeys(pod, home):
            return True
        return all(homes[other] == home for other in self.on[home])

    def is_within_bounds(self) -> bool:
        was, bounds = self.problem.in_use, self.problem.bounds
        emptied, filled = int(np.count_nonzero(was > self.in_use)), int(np.count_nonzero(was < self.in_use))
        if any(np.count_nonzero(self.in_use & nodes) < least for nodes, least in self.problem.floors):
            return False
        return self.moves <= bounds.moves and emptied <= bounds.emptied and emptied - filled <= bounds.fewer

    def has_order(self) -> bool:
        """Whether the moves can be made one by one."""
        homes = self.problem.homes
        for number in self._unchecked:
            balance, pods = self.problem.balances[number], sorted(self._spreading[number])
            if not balance.has_order([(balance.domains[homes[pod]], balance.domains[self.at[pod]]) for pod in pods]):
                return False
        followers = (pod for tally in self._deserted for pod in self._followers[tally] if self.at[pod] != homes[pod])
        if not all(self._has_company(pod, self.at[pod]) for pod in followers):
            return False
        self._unchecked.clear()
        self._deserted.clear()
        return self.turns() is not None

    def turns(self) -> list[int] | None:
        """The displaced pods, each after those whose room it needs. None if some wait for each other."""
        homes, leaving = self.problem.homes, defaultdict(list)
        for pod in sorted(self.displaced):
            leaving[homes[pod]].append(pod)
        crowded = {
            node
            for node in {self.at[pod] for pod in self.displaced} & leaving.keys()
            if self._needs_room_of(node, leaving[node])
        }
        order: list[int] = []
        while leaving:
            ready = [node for node, pods in leaving.items() if crowded.isdisjoint(self.at[pod] for pod in pods)]
            if not ready:
                return None
            crowded.difference_update(ready)
            order += [pod for node in ready for pod in leaving.pop(node)]
        return order

    def _needs_room_of(self, node: int, pods: Iterable[int]) -> bool:
        return bool((self._by_node[node] - sum(self._needs[pod] for pod in pods)).min() < 0)

    def _move(self, pod: int, node: int) -> None:
        if (old := self.at[pod]) != NOWHERE:
            del self.on[old][pod]
            self._by_node[old] += self._needs[pod]
            self._count(pod, old, -1)
        if node != NOWHERE:
            self.on[node][pod] = None
            self._by_node[node] -= self._needs[pod]
            self._count(pod, node, 1)
        self.at[pod], home = node, self.problem.homes[pod]
        self.moves += (node != home) - (old != home)
        if node != home and self.in_use[home]:
            self.displaced.add(pod)
        else:
            self.displaced.discard(pod)

    def _count(self, pod: int, node: int, change: int) -> None:
        self.slack[node] -= change * self.sizes[pod]
        if change > 0:
            self.regret += self._dislike(pod, node)
        for tally in self.problem.rules[pod].counted_in:
            counts, domain = self._counts[tally], self.problem.tallies[tally].domains[node]
            counts[domain] = counts.get(domain, 0) + change
            if tally in self._followers:
                self._deserted.add(tally)
        if change < 0:
            self.regret -= self._dislike(pod, node)
        for number in self.problem.rules[pod].balances if node != (home := self.problem.homes[pod]) else ():
            domains = self.problem.balances[number].domains
            shift(self._spread[number], *(domains[home], domains[node])[::change])
            self._spreading[number] ^= {pod}
            self._unchecked.add(number)

    def _dislike(self, pod: int, node: int) -> int:
        """While the pod is on no node."""
        liking = self.problem.liking[pod]
        total = 0 if liking is None else -int(liking[node])
        for tally, weight in self.problem.rules[pod].dislikes:
            if (domain := self.problem.tallies[tally].domains[node]) >= 0:
                total += weight * self._counts[tally].get(domain, 0)
        return total

    def _switch(self, node: int) -> None:
        self.in_use[node] = used = not self.in_use[node]
        self.saving += -self._prices[node] if used else self._prices[node]
        if used:
            self.displaced.update(pod for pod in self.natives[node] if self.at[pod] != node)
        else:
            self.displaced.difference_update(self.natives[node])
