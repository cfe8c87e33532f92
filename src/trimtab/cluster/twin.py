"""A second cluster that follows the first, less some pods, at the cost of what changes and not of what is left out."""

from collections.abc import Collection

from trimtab.cluster.loading import collector_paused
from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod


class Twin:
    def __init__(self, original: Cluster, without: Collection[str]) -> None:
        self._original, self._without = original, frozenset(without)
        self._seen = 0
        self._names: list[str] = []
        self._copy_afresh()

    def caught_up(self) -> Cluster:
        """Only read it. Each node has the row that it has in the original."""
        original, written = self._original, self._original.written_since(self._seen)
        if written is None or original.columns.names != self._names:
            self._copy_afresh()
            return self._copy
        # Pods come last, so that one which is put back finds its devices as the original has them.
        for kind, key in sorted(written, key=lambda each: each[0] == "Pod"):
            if kind == "Pod" and key in self._without:
                continue
            if (found := original.get(kind, key)) is None:
                self._copy.discard(kind, key)
            else:
                self._copy.put(found)
        self._seen = original.writes
        return self._copy

    def _copy_afresh(self) -> None:
        original, copy = self._original, Cluster()
        self._copy, self._seen, self._names = copy, original.writes, list(original.columns.names)
        for row, name in enumerate(self._names):
            copy.columns.row(name or f"spare row {row}")
        with collector_paused():
            for each in original.objects():
                if not (isinstance(each, Pod) and each.key in self._without and not each.resource_claims):
                    copy.put(each)
        for key in self._without:
            copy.remove("Pod", key)  # which frees its devices
