"""Why a spread constraint closes a domain: the emptiest one sets the limit, even if the pod could never run there."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.wording import count, some
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.rules import Spread
from trimtab.scheduling.plugins.pod_topology_spread import PodTopologySpread, scope_of


class Skew(NamedTuple):
    constraint: Spread
    detail: str
    mends: tuple[tuple[str, str | int], ...]
    """The constraint's fields, and the values, that would leave out the domains in which the pod cannot run."""


def skews(plugin: PodTopologySpread, pod: Pod, cluster: Cluster) -> Iterator[tuple[Mask, Skew]]:
    """For each hard constraint, the rows that it finds too crowded, and why."""
    constraints, labels = plugin.constraints(pod, cluster, hard=True), cluster.node_labels
    keys = tuple(each.topology_key for each in constraints)
    for each in constraints:
        scope = scope_of(each, pod, cluster, keys)
        totals, domains, found = scope.totals(each, pod, cluster), scope.domains, len(scope.in_play)
        if not found:
            continue
        fewest = int(totals.take(scope.in_play).min())
        mends: dict[str, str | int] = {}
        if found < each.min_domains:
            fewest, mends["minDomains"] = 0, found
            cause = f"minDomains is {each.min_domains} and there {'is' if found == 1 else 'are'} only {found}"
        else:
            emptiest = scope.nodes & (totals == fewest).take(domains.codes)
            codes = set(domains.codes[emptiest].tolist())
            names = sorted(name for name, code in domains.code_of.items() if name is not None and code in codes)
            cause = f"{some(names)} {'have' if names[1:] else 'has'} {count(fewest, 'such pod') if fewest else 'none'}"
            tainted, unselected = labels.repelling(pod.tolerations), ~labels.accepted_by(pod.node_rules)
            if not np.any(emptiest & ~tainted & ~unselected):
                for field, closed in (("nodeTaintsPolicy", tainted), ("nodeAffinityPolicy", unselected)):
                    if np.any(emptiest & closed):
                        mends[field] = "Honor"
                cause += f", and count{'' if names[1:] else 's'} although the pod cannot run there"
        crowded = totals > each.max_skew + fewest - each.selector.matches(pod.labels)
        detail = f"would exceed maxSkew {each.max_skew} over {each.topology_key}: {cause}"
        yield crowded.take(domains.codes) & domains.labelled, Skew(each, detail, tuple(mends.items()))
