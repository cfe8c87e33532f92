"""Devices as plain amounts, for a search that must guess which pods are worth moving before it asks the filters."""

from contextlib import suppress

import numpy as np

from trimtab.cluster.arrays import Ints
from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.scheduling.devices.demand import demand_of
from trimtab.scheduling.devices.fitting import fitting
from trimtab.scheduling.framework import Unschedulable
from trimtab.scheduling.versions import Version


def devices_lacking(pod: Pod, cluster: Cluster, version: Version) -> Ints:
    """For each row, at least so many devices must be freed before the pod's claims fit."""
    lacking = np.zeros(cluster.columns.size, np.int64)
    with suppress(Unschedulable):
        demand = demand_of(pod, cluster, version)
        for rows, wanted in demand.shares if demand else ():
            lacking += fitting(tuple(claim.spec for _, claim in wanted), cluster, version).lacking() * rows
    return lacking


def devices_held(pod: Pod, cluster: Cluster) -> int:
    """At most so many are freed when the pod has gone."""
    return sum(len(claim.allocation.taken) for claim in cluster.devices.claims_of(pod.uid) if claim.allocation)
