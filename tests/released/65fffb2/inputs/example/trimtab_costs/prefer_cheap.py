import numpy as np

from trimtab import Cluster, Node, Pod, Rows, SchedulerPlugin, Scores, Spec


def price(node: Node) -> int | None:
    """In cents an hour."""
    text = node.labels.get("example.com/price", "")
    return int(text) if text.isdecimal() else None


class PreferCheap(SchedulerPlugin):
    """Scores a node from 100 if it is free down to 0 at `ceiling` cents an hour."""

    class Args(Spec, frozen=True):
        ceiling: int = 100

        def problems(self) -> list[tuple[str, str]]:
            return [("ceiling", "must be above 0")] if self.ceiling <= 0 else []

    def score(self, pod: Pod, cluster: Cluster, rows: Rows) -> Scores:
        scores = cluster.memo.of_nodes(self, lambda: np.array([self._score(n) for n in cluster.columns.nodes]))
        return scores[rows]

    def _score(self, node: Node | None) -> int:
        cents = price(node) if node else None
        return 0 if cents is None else max(0, 100 - 100 * cents // int(self.args.ceiling))
