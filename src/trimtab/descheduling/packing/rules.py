"""The rules between pods, as the search counts them: so many of one kind in one domain, and no more.

They only have to be nearly right, since every move goes through the planner afterwards.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Counts, Rows
from trimtab.cluster.state import Cluster
from trimtab.descheduling.packing.domains import NODE, ZONE, members, most_in_one
from trimtab.descheduling.packing.domains import domains as domains_at
from trimtab.descheduling.workloads import workload_of
from trimtab.objects.node import HOSTNAME
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.rules import PodTerm, Role, Spread
from trimtab.scheduling.plugins.pod_topology_spread import scope_of

_SOFT_SPREAD = 100  # weighs as much as the strongest preference


class Tally(NamedTuple):
    """Pods of some kind, by domain."""

    domains: Sequence[int]  # for each node; negative if it is in none
    counts: dict[int, int]


class Balance(NamedTuple):
    """A hard spread constraint over domains of several nodes. Without `enough_domains`, a cap on each."""

    domains: Sequence[int]  # for each node; negative if the constraint ignores it
    counts: dict[int, int]  # of every domain
    max_skew: int
    enough_domains: bool

    def allows(self, counts: Mapping[int, int], source: int, domain: int) -> bool:
        """Whether a scheduler would put the replacement of a pod from one domain in the other."""
        fewest = min(count - (each == source) for each, count in counts.items()) if self.enough_domains else 0
        return counts.get(domain, 0) - (domain == source) + 1 - fewest <= self.max_skew

    def has_order(self, moves: list[tuple[int, int]]) -> bool:
        """Whether moves between these domains can be made one by one."""
        counts = dict(self.counts)
        while moves:
            allowed = (move for move in moves if self.allows(counts, *move))
            if (move := max(allowed, key=lambda move: move[0] == move[1], default=None)) is None:
                return False
            moves.remove(move)
            shift(counts, *move)
        return True


def shift(counts: dict[int, int], source: int, domain: int) -> None:
    for each, change in ((source, -1), (domain, 1)):
        if each in counts:
            counts[each] += change


class Rules(NamedTuple):
    """Of one pod. Tallies go by their numbers."""

    counted_in: tuple[int, ...]
    limits: tuple[tuple[int, int], ...]  # a tally, and the count that bars the pod from a domain
    company: tuple[int, ...]  # the tallies that must have a pod in its domain
    balances: tuple[int, ...]
    dislikes: tuple[tuple[int, int], ...]  # a tally, and what each of its pods in the same domain weighs


class Rulebook:
    def __init__(self, cluster: Cluster, rows: Rows) -> None:
        """`rows` has the row of each node of the search."""
        self._cluster, self._rows = cluster, rows
        self._numbers: dict[Hashable, int] = {}
        self._domains: dict[Hashable, Sequence[int]] = {}
        self._place = dict(zip(rows.tolist(), range(len(rows)), strict=True))
        self.tallies: list[Tally] = []
        self.balances: list[Balance] = []

    def rules(self, pod: Pod, spreads: Sequence[Spread]) -> Rules:
        found = [*self._apart(pod), *self._ports(pod), *self._by_host(pod, spreads), *self._replicas(pod)]
        sought = [term for term, _ in self._cluster.terms_about(pod) if term.role == Role.REQUIRED]
        soft = [*self._preferred(pod), *self._softly_spread(pod)]
        return Rules(
            tuple(dict.fromkeys([*(counted for counted, _, _ in (*found, *soft)), *map(self._selected, sought)])),
            tuple(dict.fromkeys((limited, limit) for _, limited, limit in found)),
            tuple(map(self._selected, pod.affinity.required)),
            (*(self._balance(pod, e, spreads) for e in spreads if e.topology_key != HOSTNAME), *self._zones(pod)),
            tuple((disliked, weight) for _, disliked, weight in soft),
        )

    def _zones(self, pod: Pod) -> Iterator[int]:
        counts = Counter(members(pod, ZONE, self._cluster).tolist())
        if len(counts) > 1:
            if (name := (workload_of(pod, self._cluster), ZONE)) not in self._numbers:
                codes = domains_at(ZONE, self._cluster)[self._rows]
                zones = self._domains.setdefault(ZONE, codes.tolist())
                everywhere = {zone: counts[zone] for zone in range(codes.max() + 1)}
                self._numbers[name] = len(self.balances)
                most = most_in_one(pod, counts.total(), max(counts.values()))
                self.balances.append(Balance(zones, everywhere, most, enough_domains=False))
            yield self._numbers[name]

    def _preferred(self, pod: Pod) -> Iterator[tuple[int, int, int]]:
        cluster = self._cluster
        about = [term for term, _ in cluster.terms_about(pod) if term.role == Role.PREFERRED]
        for term in dict.fromkeys([*pod.affinity.preferred, *about]):
            selected, holders = self._selected(term), self._holders(term)
            if term in pod.affinity.preferred:
                yield holders, selected, -term.weight
            if term in about:
                yield selected, holders, -term.weight

    def _softly_spread(self, pod: Pod) -> Iterator[tuple[int, int, int]]:
        for each in (each for each in pod.spread if not each.hard and each.selector.matches(pod.labels)):
            matching = partial(self._cluster.count, each.selector, (pod.namespace,), terminating=False)
            peers = self._tally((each.selector, pod.namespace, each.topology_key), each.topology_key, matching)
            yield peers, peers, _SOFT_SPREAD

    def _balance(self, pod: Pod, spread: Spread, all_: Sequence[Spread]) -> int:
        keys = tuple(each.topology_key for each in all_)
        if (name := (spread, keys, pod.namespace, pod.node_rules, pod.tolerations)) not in self._numbers:
            scope = scope_of(spread, pod, self._cluster, keys)
            totals, codes = scope.totals(spread, pod, self._cluster), np.where(scope.nodes, scope.domains.codes, -1)
            counts = {code: int(totals[code]) for code in scope.in_play.tolist()}
            domains = self._domains.setdefault(codes.tobytes(), codes[self._rows].tolist())
            self._numbers[name] = len(self.balances)
            self.balances.append(Balance(domains, counts, spread.max_skew, len(counts) >= max(1, spread.min_domains)))
        return self._numbers[name]

    def _apart(self, pod: Pod) -> Iterator[tuple[int, int, int]]:
        """Anti-affinity works both ways, between a term's holders and the pods that it selects."""
        cluster = self._cluster
        about = {term: holders for term, holders in cluster.terms_about(pod) if term.role == Role.FORBIDDEN}
        for term in dict.fromkeys([*pod.affinity.forbidden, *about]):
            selected, holders = self._selected(term), self._holders(term)
            if term in pod.affinity.forbidden:
                yield holders, selected, 1
            if term in about:
                yield selected, holders, 1

    def _holders(self, term: PodTerm) -> int:
        return self._tally(("holders", term), term.topology_key, partial(self._cluster.footprints.holders_of, term))

    def _selected(self, term: PodTerm) -> int:
        matching = partial(self._cluster.count, term.selector, self._cluster.namespaces_of(term))
        return self._tally(("selected", term), term.topology_key, matching)

    def _ports(self, pod: Pod) -> Iterator[tuple[int, int, int]]:
        for port in pod.containers.host_ports:
            anywhere = port._replace(ip="0.0.0.0")
            users = self._tally(anywhere, "", partial(self._cluster.footprints.port_users, anywhere))
            yield users, users, 1

    def _by_host(self, pod: Pod, spreads: Sequence[Spread]) -> Iterator[tuple[int, int, int]]:
        """An emptied node still counts as a domain, so the skew is the count itself."""
        for each in spreads:
            if each.topology_key == HOSTNAME and each.selector.matches(pod.labels):
                matching = partial(self._cluster.count, each.selector, (pod.namespace,), terminating=False)
                peers = self._tally((each.selector, pod.namespace), "", matching)
                yield peers, peers, each.max_skew

    def _replicas(self, pod: Pod) -> Iterator[tuple[int, int, int]]:
        """Last among a pod's rules, so that `kept_apart` can find it."""
        rows = members(pod, NODE, self._cluster)
        replicas = self._tally(workload_of(pod, self._cluster), "", lambda: Counts(rows, np.ones(len(rows), np.int64)))
        yield replicas, replicas, most_in_one(pod, len(rows), int(np.bincount(rows).max()))

    def _tally(self, name: Hashable, topology_key: str, count: Callable[[], Counts]) -> int:
        if name not in self._numbers:
            domains, counts = self._domains_by(topology_key), Counter[int]()
            for row, amount in zip(*(each.tolist() for each in count()), strict=True):
                if row in self._place:
                    counts[domains[self._place[row]]] += amount
            self._numbers[name] = len(self.tallies)
            self.tallies.append(Tally(domains, dict(counts)))
        return self._numbers[name]

    def _domains_by(self, key: str) -> Sequence[int]:
        """With no key, each node is a domain."""
        if key not in self._domains:
            codes = self._cluster.node_labels.domains(key).codes[self._rows] - 1 if key else np.arange(len(self._rows))
            self._domains[key] = codes.tolist()
        return self._domains[key]


def kept_apart(rules: Rules) -> Rules:
    """The same rules, and no node that has one of its owner's pods."""
    return rules._replace(limits=(*rules.limits[:-1], (rules.limits[-1][0], 1)))
