"""A pod is left Pending on purpose only so that an autoscaler adds a node, which does not help every pod."""

from trimtab.cluster.state import Cluster
from trimtab.objects.node_rules import NodeRules
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import Selector

# The end of a key whose value is one node's name. Drivers of local disks have keys of their own.
_NODE_KEYS = ("/hostname", "/node", "/nodename", "metadata.name")


def beyond_new_nodes(pod: Pod, cluster: Cluster) -> str | None:
    """Why the replacement would stay Pending whatever node is added."""
    if _is_tied(pod.node_rules):
        return "it is tied to nodes by name"
    for name in pod.volumes.claims:
        claim = cluster.claims.get(f"{pod.namespace}/{name}")
        if claim is None or claim.deleted:
            return f"its claim {name} is {'being deleted' if claim else 'not known'}"
        if claim.volume:
            volume = cluster.volumes.get(claim.volume)
            if volume is None or _is_tied(volume.node_rules):
                return f"its volume {claim.volume} is {'tied to nodes by name' if volume else 'not known'}"
    return None


def _is_tied(rules: NodeRules) -> bool:
    if _names_nodes(rules.selector):
        return True
    return rules.required is not None and all(_names_nodes(t.labels) or _names_nodes(t.fields) for t in rules.required)


def _names_nodes(selector: Selector) -> bool:
    return any(each.operator == "In" and each.key.endswith(_NODE_KEYS) for each in selector.requirements)
