"""Questions about all nodes' labels and taints at once."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Counts, Ints, Mask, Rows
from trimtab.cluster.columns import Columns
from trimtab.cluster.memo import Memo
from trimtab.objects.node import Node, Taint, Toleration
from trimtab.objects.node_rules import NodeRules, NodeTerm
from trimtab.objects.selectors import Requirement, Selector

NODE_NAME = "metadata.name"
BLOCKING = ("NoSchedule", "NoExecute")


class Domains(NamedTuple):
    """The nodes grouped by one label. Code 0 stands for nodes without it, and for rows without a node."""

    codes: Rows  # for each row
    code_of: dict[str | None, int]  # in the order of the codes
    labelled: Mask
    everywhere: bool  # every node has the label

    @property
    def size(self) -> int:
        return len(self.code_of)

    def fold(self, counts: Counts) -> Ints:
        """The total for each code."""
        totals = np.zeros(len(self.code_of), np.int64)
        np.add.at(totals, self.codes[counts.rows], counts.amounts)
        return totals

    def among(self, rows: Rows | Mask) -> Mask:
        """For each code, whether one of these rows has it."""
        seen = np.zeros(len(self.code_of), np.bool_)
        seen[self.codes[rows]] = True
        return seen

    def shared_with(self, rows: Rows) -> Mask:
        """The nodes that are in a domain with one of these rows."""
        seen = self.among(rows)
        seen[0] = False
        return seen.take(self.codes)


class NodeLabels:
    """Every answer has one entry for each row, is cached, and must not be changed."""

    def __init__(self, columns: Columns, memo: Memo) -> None:
        self._columns = columns
        self._cached = memo.of_nodes

    def names(self) -> tuple[str, ...]:
        return self._cached("names", lambda: tuple(self._columns.names))

    def nodes_at(self, rows: Rows) -> list[Node]:
        """The rows must be alive."""
        nodes = self._columns.nodes
        found: list[Node] = self._cached("nodes", lambda: np.fromiter(nodes, object, len(nodes))).take(rows).tolist()
        return found

    def rows_by_name(self) -> dict[str, int]:
        nodes = self._columns.nodes
        return self._cached("rows", lambda: {node.key: row for row, node in enumerate(nodes) if node})

    def where(self, key: Hashable, test: Callable[[Node], bool]) -> Mask:
        """The nodes that pass a test. `key` must identify the test."""
        nodes = self._columns.nodes
        return self._cached(("where", key), lambda: np.array([bool(n and test(n)) for n in nodes], np.bool_))

    def named(self, names: Iterable[str]) -> Mask:
        mask = np.zeros(self._columns.size, np.bool_)
        row_of = self._columns.row_of
        mask[[row_of[name] for name in names if name in row_of]] = True
        return mask & self._columns.alive

    def domains(self, label: str) -> Domains:
        return self._cached(("domains", label), lambda: self._group(lambda node: node.labels.get(label)))

    def matching(self, selector: Selector) -> Mask:
        return self._cached(selector, lambda: self._all_of(selector, self.domains))

    def accepted_by(self, rules: NodeRules) -> Mask:
        """The nodes that meet a nodeSelector and required node affinity."""

        def compute() -> Mask:
            if rules.required is None:
                return self.matching(rules.selector)
            accepted = np.zeros(self._columns.size, np.bool_)
            for term in rules.required:
                accepted |= self._meeting(term)
            return accepted & self.matching(rules.selector)

        return self._cached(("accepted", rules), compute)

    def preference(self, rules: NodeRules) -> Ints:
        """The sum of the weights of the preferred terms that each node meets."""

        def compute() -> Ints:
            total = np.zeros(self._columns.size, np.int64)
            for weight, term in rules.preferred:
                total += weight * self._meeting(term)
            return total

        return self._cached(("preference", rules), compute)

    def tainted(self) -> dict[tuple[Taint, ...], Rows]:
        """The tainted nodes, grouped by their list of taints."""

        def compute() -> dict[tuple[Taint, ...], Rows]:
            groups: dict[tuple[Taint, ...], list[int]] = {}
            for row, node in enumerate(self._columns.nodes):
                if node and node.taints:
                    groups.setdefault(node.taints, []).append(row)
            return {taints: np.array(rows, np.intp) for taints, rows in groups.items()}

        return self._cached("tainted", compute)

    def untolerated(self, tolerations: tuple[Toleration, ...], effects: tuple[str, ...] = BLOCKING) -> Ints:
        """How many of each node's taints with these effects are not tolerated."""

        def compute() -> Ints:
            counts = np.zeros(self._columns.size, np.int64)
            for taints, rows in self.tainted().items():
                counts[rows] = sum(each.effect in effects and not each.tolerated_by(tolerations) for each in taints)
            return counts

        return self._cached((tolerations, effects), compute)

    def repelling(self, tolerations: tuple[Toleration, ...]) -> Mask:
        """The nodes with a NoSchedule or NoExecute taint that is not tolerated."""
        return self._cached(("repelling", tolerations), lambda: self.untolerated(tolerations) > 0)

    def _meeting(self, term: NodeTerm) -> Mask:
        if not term.fields.requirements:
            return self.matching(term.labels)
        by_name = self._cached(NODE_NAME, lambda: self._group(lambda node: node.key))
        return self.matching(term.labels) & self._all_of(term.fields, lambda _: by_name)

    def _all_of(self, selector: Selector, domains_of: Callable[[str], Domains]) -> Mask:
        mask = self._columns.alive.copy()
        for requirement in selector.requirements:
            domains = domains_of(requirement.key)
            mask &= _accepted_codes(requirement, domains).take(domains.codes)
        return mask

    def _group(self, value_of: Callable[[Node], str | None]) -> Domains:
        code_of: dict[str | None, int] = {None: 0}
        values = (value_of(node) if node else None for node in self._columns.nodes)
        codes = np.array([code_of.setdefault(value, len(code_of)) for value in values], np.intp)
        return Domains(codes, code_of, codes > 0, bool(codes[self._columns.alive].all()))


def _accepted_codes(requirement: Requirement, domains: Domains) -> Mask:
    if requirement.operator not in ("In", "NotIn"):
        return np.array([requirement.accepts(value) for value in domains.code_of], np.bool_)
    listed = np.zeros(domains.size, np.bool_)  # looked up, since a hostname label has as many values as nodes
    listed[[domains.code_of[value] for value in requirement.values if value in domains.code_of]] = True
    return listed if requirement.operator == "In" else ~listed
