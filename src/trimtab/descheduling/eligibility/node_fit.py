"""Upstream's `nodeFit`: a rough guess at where a pod fits, kept because policies ask for it by name.

It knows cordons, node affinity, taints, requests, and the pod's own anti-affinity towards pods on the very node.
"""

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.measures.nodes import suitable, uncordoned
from trimtab.objects.pod import Pod


def roughly_fitting(pod: Pod, cluster: Cluster) -> Mask:
    """The pod's own node counts as having room."""
    columns = cluster.columns
    own = columns.row_of.get(pod.node_name)
    fits = suitable(pod, cluster) & uncordoned(cluster)
    stays = own is not None and bool(fits[own])
    for resource, amount in pod.requests.wanted.items():
        fits &= columns.allocatable[resource] - columns.requested[resource] >= amount
    if own is not None:
        fits[own] = stays
    for term in pod.affinity.forbidden:
        namespaces = term.namespaces or (pod.namespace,)
        rivals = cluster.count(term.selector, namespaces).dense(columns.size)
        if own is not None and not pod.finished and pod.namespace in namespaces and term.selector.matches(pod.labels):
            rivals[own] -= 1
        fits &= ~((rivals > 0) & cluster.node_labels.domains(term.topology_key).labelled)
    return fits


def fits_elsewhere(pod: Pod, cluster: Cluster, among: Mask) -> bool:
    fits = roughly_fitting(pod, cluster) & among
    if (own := cluster.columns.row_of.get(pod.node_name)) is not None:
        fits[own] = False
    return bool(np.count_nonzero(fits))
