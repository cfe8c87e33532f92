"""Nodes and zones that a pod asks for and the cluster lacks, and how they differ from a slip of the keyboard."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from msgspec.structs import replace

from trimtab.cluster.state import Cluster
from trimtab.objects.node import BETA_ZONE, HOSTNAME, ZONE, Node
from trimtab.objects.node_rules import NodeRules
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import Requirement, Selector

_LIKENESS = 0.75  # of a misspelt word to the one that was meant
_SHORTEST_WORD = 4  # anything shorter may be a number in letters, as in zone-b
_PARTS = re.compile(r"[a-z]+|[0-9]+")


def is_zone(key: str) -> bool:
    """Storage drivers have labels of their own, such as topology.ebs.csi.aws.com/zone."""
    return key.rpartition("/")[2] == "zone"


def matches_none(requirement: Requirement, cluster: Cluster) -> bool:
    return not cluster.node_labels.matching(Selector((requirement,))).any()


def meant(wrong: Requirement, node: Node) -> Requirement | None:
    """A requirement that is spelt much the same, and that the node meets."""
    if (value := node.labels.get(wrong.key)) is None:
        keys = [key for key, value in node.labels.items() if wrong.accepts(value)]
        close = get_close_matches(wrong.key, keys, 1, _LIKENESS)
        return replace(wrong, key=close[0]) if close else None
    if wrong.operator == "In" and any(_misspells(each.lower(), value.lower(), wrong.key) for each in wrong.values):
        return replace(wrong, values=(value,))
    return None


def _misspells(typed: str, value: str, key: str) -> bool:
    """worker-3 is no misspelling of worker-1: the names of nodes and zones are all much alike."""
    ours, theirs = _PARTS.findall(typed), _PARTS.findall(value)
    if "".join(ours) == "".join(theirs) and _numbers(ours) == _numbers(theirs):
        return True
    if key == HOSTNAME and (value.startswith(f"{typed}.") or typed.startswith(f"{value}.")):
        return True
    differing = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    words = [(a, b) for a, b in differing if (a + b).isalpha() and max(len(a), len(b)) >= _SHORTEST_WORD]
    if _names_a_place(key):
        return len(ours) == len(theirs) and len(differing) == len(words) == 1 and _one_slip_apart(*words[0])
    numbered = len(ours) == len(theirs) and all((a + b).isdigit() or len(a + b) == 2 for a, b in differing)
    return not numbered and bool(get_close_matches(value, [typed], 1, _LIKENESS))


def _numbers(parts: list[str]) -> list[str]:
    return [each for each in parts if each.isdigit()]


def _one_slip_apart(a: str, b: str) -> bool:
    """A letter is missing, added or wrong, or two have changed places."""
    same = next((index for index, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1]), len(min(a, b)))
    a, b = a[same:], b[same:]
    return a[1:] in (b, b[1:]) or a == b[1:] or a == b[1::-1] + b[2:]


def _names_a_place(key: str) -> bool:
    return key == HOSTNAME or is_zone(key)


def gone(requirement: Requirement, cluster: Cluster) -> str | None:
    """In words, if it names a node or a zone that the cluster does not have."""
    if requirement.operator != "In" or not _names_a_place(requirement.key) or not matches_none(requirement, cluster):
        return None
    if any(meant(requirement, node) for node in cluster.nodes.values()):
        return None
    names = " or ".join(requirement.values)
    return f"there is no node {names}" if requirement.key == HOSTNAME else f"no node is in {names}"


def labels_to_fit(pod: Pod, model: Node, cluster: Cluster) -> dict[str, str]:
    """What puts a copy of the model where the pod or its volumes must be, if no node is there to be copied."""
    wanted = [each for each in unmet(pod.node_rules, model) if gone(each, cluster)]
    wanted += [each for each in _of_volumes(pod, model, cluster) if _is_vacant(each, cluster)]
    labels = {each.key: each.values[0] for each in wanted}
    if zone := next((value for key, value in labels.items() if is_zone(key)), None):
        return {key: zone for key, value in model.labels.items() if is_zone(key) and value == model.zone} | labels
    return labels


def _of_volumes(pod: Pod, model: Node, cluster: Cluster) -> Iterator[Requirement]:
    for claim in filter(None, map(cluster.claims.get, pod.claim_keys)):
        if volume := cluster.volumes.get(claim.volume):
            yield from (each for each in unmet(volume.node_rules, model) if each.operator == "In")
            for key in (ZONE, BETA_ZONE):
                if key in volume.labels and model.zone not in (zones := tuple(volume.labels[key].split("__"))):
                    yield Requirement(key if key in model.labels else ZONE, "In", zones)


def unmet(rules: NodeRules, node: Node) -> list[Requirement]:
    """Of the affinity's terms, the one that comes closest. None if only a node's name would do."""

    def failing(requirements: tuple[Requirement, ...]) -> list[Requirement]:
        return [each for each in requirements if not each.accepts(node.labels.get(each.key))]

    if rules.required is None:
        return failing(rules.selector.requirements)
    terms = [term for term in rules.required if term.fields.matches({"metadata.name": node.key})]
    closest = min((failing(term.labels.requirements) for term in terms), key=len, default=None)
    if closest is None or not all(each.key for each in closest):  # an empty term matches nothing
        return []
    return [*failing(rules.selector.requirements), *closest]


def _is_vacant(requirement: Requirement, cluster: Cluster) -> bool:
    """A zone whose nodes are all down can get another. A node that is down cannot be added twice."""
    there = (node for node in cluster.nodes.values() if requirement.accepts(node.labels.get(requirement.key)))
    return not any(node.ready or not is_zone(requirement.key) for node in there)
