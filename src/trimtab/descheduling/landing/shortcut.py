"""When the decision beside the terminating pod (T0) is bound to equal the one after it has gone (T1).

That saves half of a plan's decisions. It rests on what kube-scheduler's default plugins read, so any other plugin, and
any doubt, means deciding twice.
"""

from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.resource_scoring import FIT, resource_scoring
from trimtab.descheduling.workloads import next_requests
from trimtab.objects.node import HOSTNAME
from trimtab.objects.pod import Pod
from trimtab.scheduling.decision import Decision
from trimtab.scheduling.framework import MAX_SCORE
from trimtab.scheduling.plugins.node_resources_fit import ScoringStrategy
from trimtab.scheduling.profile import Profile
from trimtab.scheduling.registry import DEFAULT_PLUGINS, PLUGINS

_DEFAULTS = frozenset(PLUGINS[name] for name, _ in DEFAULT_PLUGINS)
_BALANCE = "NodeResourcesBalancedAllocation"


def same_at_both(old: Pod, gone: Decision, profile: Profile, cluster: Cluster) -> bool:
    """`gone` is the decision at T1, and the cluster is still as it was then."""
    if gone.node is None or cluster.nominated:
        return False
    row = cluster.columns.row_of[old.node_name]
    if not only_fills_its_node(old, profile, cluster):
        return not gone.outcome.feasible[row] and _only_shuts_its_node(old, profile, cluster)
    if not gone.outcome.feasible[row]:
        return True  # a fuller node is no more feasible
    # The node must stay feasible, since other nodes' scores are normalized over the feasible ones.
    return _fits_twice(old, row, cluster) and _best_case(gone, old.node_name, profile) < gone.scoring.totals.max()


def minds_departures(new: Pod, profile: Profile) -> bool:
    """Of the stock filters, only pod affinity can come to refuse a node because a terminating pod has gone."""
    return bool(new.affinity.required) or not _is_stock(profile)


def _is_stock(profile: Profile) -> bool:
    return _DEFAULTS.issuperset(map(type, profile.plugins.values()))


def is_plain(pod: Pod, profile: Profile) -> bool:
    """Whether resources are scored as by default, and the pod's landing depends on no volume or claim."""
    volumes = pod.volumes
    stores = volumes.claims or volumes.ephemeral or volumes.disks or volumes.inline
    return not (stores or pod.resource_claims) and _scores_as_by_default(profile)


def _scores_as_by_default(profile: Profile) -> bool:
    config = profile.config
    scoring = getattr(config.args.get(FIT), "scoring_strategy", ScoringStrategy())
    balanced = getattr(config.args.get(_BALANCE), "resources", ())
    listed = [{each.name: each.weight or 1 for each in resources} for resources in (scoring.resources, balanced)]
    usual = scoring.type == "LeastAllocated" and all(each in ({}, {"cpu": 1, "memory": 1}) for each in listed)
    return usual and config.weights.get(FIT) == config.weights.get(_BALANCE) == 1 and _is_stock(profile)


def only_fills_its_node(pod: Pod, profile: Profile, cluster: Cluster) -> bool:
    """Whether the pod, while it terminates, matters to its replacement by nothing but the resources that it holds."""
    volumes = pod.volumes
    if not _is_stock(profile) or pod.resource_claims:
        return False
    if pod.containers.host_ports or volumes.claims or volumes.ephemeral or volumes.disks or volumes.inline:
        return False
    labels = cluster.namespace_labels(pod.namespace)
    return not any(term.selects(pod.labels, pod.namespace, labels) for term in pod.affinity.terms)


def _only_shuts_its_node(pod: Pod, profile: Profile, cluster: Cluster) -> bool:
    """Whether, beyond resources, it matters by nothing but host ports and terms about its own host."""
    volumes, labels = pod.volumes, cluster.namespace_labels(pod.namespace)
    if pod.affinity.required or pod.resource_claims or not _is_stock(profile):
        return False
    if volumes.claims or volumes.ephemeral or volumes.disks or volumes.inline:
        return False
    own = (term for term in pod.affinity.terms if term.selects(pod.labels, pod.namespace, labels))
    hosts = cluster.memo.of_nodes("hosts", lambda: len({node.labels.get(HOSTNAME) for node in cluster.nodes.values()}))
    return hosts == len(cluster.nodes) and all(term.topology_key == HOSTNAME for term in own)


def _fits_twice(pod: Pod, row: int, cluster: Cluster) -> bool:
    columns, held = cluster.columns, pod.requests.held
    return all(
        columns.requested[resource][row] + held.get(resource, 0) + amount <= columns.allocatable[resource][row]
        for resource, amount in next_requests(pod, cluster).wanted.items()
    )


def _best_case(gone: Decision, node: str, profile: Profile) -> int:
    """The most that the node could score with more load on it."""
    scores, weights = gone.scores(node), profile.config.weights
    may_rise = (_BALANCE, FIT) if resource_scoring(profile.config).may_reward_load else (_BALANCE,)
    return sum((scores | {name: MAX_SCORE * weights[name] for name in may_rise if name in weights}).values())
