"""Whether some claims can be allocated, for every node at once.

The answers are kept, and after a change only the nodes that reach a device which was taken or freed are asked again.
Claims that ask for the same share them, so a decision is usually one comparison of arrays and one look-up.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count

import numpy as np

from trimtab.cluster.arrays import Ints, Mask
from trimtab.cluster.devices import Sites
from trimtab.cluster.state import Cluster
from trimtab.objects.device_claims import Allocation, ClaimSpec, Grant, allocation_of
from trimtab.objects.devices import Device, DeviceClass, ResourceSlice
from trimtab.objects.node_rules import NodeSelector, NodeSelectorTerm
from trimtab.objects.selectors import Expression
from trimtab.scheduling.devices.pools import Flaw, offers
from trimtab.scheduling.devices.search import Cause, Choice, Misfit, Pick, Search
from trimtab.scheduling.devices.selecting import Match, attribute_codes, matches
from trimtab.scheduling.versions import Version

LONGEST_LIST = 8  # of a request's options; the first scores this much, and each later one a point less
_SEARCHES_KEPT = 2048
_SHORTAGES = (Cause.NONE_MATCH, Cause.TOO_FEW, Cause.TAKEN, Cause.CLASH)


def fitting(specs: tuple[ClaimSpec, ...], cluster: Cluster, version: Version) -> "Fitting":
    """It holds until the cluster next changes. The claims' classes must exist."""
    sites = cluster.devices.sites
    key = specs, version, cluster.revision("DeviceClass")
    found = sites.cached(key, lambda: Fitting(specs, cluster.device_classes, sites, version))
    found.catch_up()
    return found


class Fitting:
    def __init__(
        self, specs: Sequence[ClaimSpec], classes: Mapping[str, DeviceClass], sites: Sites, version: Version
    ) -> None:
        self._claims, self._stock, self._site_of = len(specs), sites.stock, sites.of_row
        self._offers = offers(sites, version)
        self._requests = list(_choices(specs))
        options = (choice.option for choices in self._requests for choice in choices)
        columns = [matches(each, classes[each.device_class], sites.stock) for each in options]
        columns += (attribute_codes(each.attribute, sites.stock) for spec in specs for each in spec.constraints)
        self._lines = np.column_stack([*columns, sites.stock.taken]).astype(np.int32)
        self._taken = sites.stock.taken.copy()
        self._searches: dict[tuple[bytes, bool, bool], tuple[tuple[Pick, ...], int, int]] = {}
        self._codes: dict[Misfit, int] = {}
        self._picks: list[tuple[Pick, ...]] = [()] * len(sites.slices)
        self._misfit_at = np.zeros(len(sites.slices), np.int64)  # 0 where the claims fit
        self._scores = np.zeros(len(sites.slices), np.int64)
        for site in range(len(sites.slices)):
            self._judge(site)

    def catch_up(self) -> None:
        changed = self._taken != self._stock.taken
        if np.count_nonzero(changed):
            self._lines[:, -1] = self._taken = self._stock.taken.copy()
            for site in set(self._offers.sites[changed.take(self._offers.slots)].tolist()):
                self._judge(site)

    def misfits(self, among: Mask) -> Iterator[tuple[Misfit, Mask]]:
        """Each way in which the claims do not fit, with the rows of which it is true."""
        codes = self._misfit_at.take(self._site_of) * among
        present = np.bincount(codes, minlength=len(self._codes) + 1).tolist()
        return ((misfit, codes == code) for misfit, code in self._codes.items() if present[code])

    def scores(self) -> Ints:
        """For each row, how far up their prioritized lists the requests are met."""
        return self._scores.take(self._site_of)

    def lacking(self) -> Ints:
        """For each row, how many more devices the requests need than are free among those that any of them selects."""
        exclusive = [choices for choices in self._requests if not choices[0].option.admin]
        needed = sum(min(each.option.count or 1 for each in choices) for choices in exclusive)
        selected = (self._lines[:, [each.column for choices in exclusive for each in choices]] == Match.YES).any(axis=1)
        free_at = self._offers.sites[(selected & ~self._taken).take(self._offers.slots)]
        lacking: Ints = np.maximum(needed - np.bincount(free_at, minlength=len(self._picks)), 0)
        return lacking.take(self._site_of)

    def allocations(self, row: int) -> list[Allocation] | None:
        """One for each claim, or None if they do not fit."""
        site = self._site_of[row]
        if self._misfit_at[site]:
            return None
        slots, stock = self._offers.by_site[site].slots, self._stock
        allocations = []
        for claim in range(self._claims):
            own = [(choice.option, slots[at]) for choice, at in self._picks[site] if choice.claim == claim]
            grants = tuple(Grant(option.name, stock.devices[slot].id, option.admin) for option, slot in own)
            allocations.append(allocation_of(grants, _reach([stock.slice_of[slot] for _, slot in own])))
        return allocations

    def device(self, row: int, number: int) -> Device:
        return self._stock.devices[int(self._offers.by_site[self._site_of[row]].slots[number])]

    def flaws(self, row: int) -> tuple[Flaw, ...]:
        flaws: tuple[Flaw, ...] = self._offers.by_site[self._site_of[row]].flaws
        return flaws

    def _judge(self, site: int) -> None:
        slots, flaws = self._offers.by_site[site]
        lines = self._lines.take(slots, axis=0)
        key = lines.tobytes(), not flaws, any(flaw.duplicate for flaw in flaws)
        if key not in self._searches:
            if len(self._searches) >= _SEARCHES_KEPT:
                self._searches.clear()
            self._searches[key] = self._search(lines.tolist(), *key[1:])
        self._picks[site], self._misfit_at[site], self._scores[site] = self._searches[key]

    def _search(self, lines: list[list[int]], whole: bool, invalid: bool) -> tuple[tuple[Pick, ...], int, int]:
        found = Search(self._requests, list(map(tuple, lines)), whole=whole).run()
        if not isinstance(found, Misfit):
            listed = {choice for choice, _ in found if "/" in choice.option.name}
            return found, 0, sum(LONGEST_LIST - choice.rank for choice in listed)
        if invalid and found.cause in _SHORTAGES:
            found = Misfit(Cause.INVALID_POOL, found.choice)
        return (), self._codes.setdefault(found, len(self._codes) + 1), 0


def _choices(specs: Sequence[ClaimSpec]) -> Iterator[list[Choice]]:
    requests, columns = count(), count()
    constraint_columns = count(sum(len(options) for spec in specs for options in spec.requests))
    for claim, spec in enumerate(specs):
        constraints = [(next(constraint_columns), each.requests) for each in spec.constraints]
        for options, request in zip(spec.requests, requests, strict=False):
            bound_by = [tuple(at for at, names in constraints if option.is_among(names)) for option in options]
            yield [Choice(each, claim, request, n, next(columns), bound_by[n]) for n, each in enumerate(options)]


def _reach(slices: Sequence[ResourceSlice]) -> NodeSelector | None:
    """The nodes that reach all these slices. The API server allows a slice one term."""
    for each in slices:
        if each.node_name:
            by_name = Expression(key="metadata.name", operator="In", values=(each.node_name,))
            return NodeSelector((NodeSelectorTerm(match_fields=(by_name,)),))
    terms = [term for each in slices if each.node_selector for term in each.node_selector.node_selector_terms or ()]
    labels = tuple(dict.fromkeys(each for term in terms for each in term.match_expressions or ()))
    fields = tuple(dict.fromkeys(each for term in terms for each in term.match_fields or ()))
    return NodeSelector((NodeSelectorTerm(labels or None, fields or None),)) if labels or fields else None
