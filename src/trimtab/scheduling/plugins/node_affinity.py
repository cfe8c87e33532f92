"""Honours nodeSelector and node affinity."""

from collections.abc import Iterator
from functools import cached_property

from trimtab.cluster.arrays import Ints, Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.formats.spec import Spec
from trimtab.objects.node_rules import NodeAffinitySpec, NodeRules, NodeTerm, read_node_rules
from trimtab.objects.pod import Pod
from trimtab.scheduling.framework import Plugin, Rejection, Scores, Unschedulable, scaled


class NodeAffinityArgs(Spec, frozen=True):
    added_affinity: NodeAffinitySpec | None = None


class NodeAffinity(Plugin):
    """Applies the pod's rules about node labels, and the profile's `addedAffinity` on top."""

    Args = NodeAffinityArgs
    args: NodeAffinityArgs
    node_only = True
    also_at = ("preScore",)

    @cached_property
    def added(self) -> NodeRules:
        return read_node_rules(None, self.args.added_affinity, "addedAffinity")

    def pre_filter(self, pod: Pod, cluster: Cluster) -> set[str] | None:
        """Terms that name their nodes, as a DaemonSet's do, leave only those to look at."""
        named = [_named_by(term) for term in pod.node_rules.required or ()]
        if not named or None in named:
            return None
        names = {name for names in named for name in names or ()}
        if not names:
            raise Unschedulable("pod affinity terms conflict")
        return names

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> Iterator[Rejection]:
        for rules, reason in (
            (self.added, "node(s) didn't match scheduler-enforced node affinity"),
            (pod.node_rules, "node(s) didn't match Pod's node affinity/selector"),
        ):
            if rules.restricts:
                yield Rejection(~cluster.node_labels.accepted_by(rules), reason, resolvable=False)

    def score(self, pod: Pod, cluster: Cluster, rows: Rows) -> Scores:
        preferred = self.added.preferred + pod.node_rules.preferred
        return cluster.node_labels.preference(NodeRules(preferred=preferred)).take(rows) if preferred else None

    def normalize(self, scores: Ints) -> Ints | int:
        return scaled(scores)


def _named_by(term: NodeTerm) -> set[str] | None:
    lists = [set(each.values) for each in term.fields.requirements if each.operator == "In"]
    return set.intersection(*lists) if lists else None
