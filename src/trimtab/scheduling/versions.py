"""Every way in which kube-scheduler's decisions differ between Kubernetes versions."""

import re
from collections import Counter
from typing import NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.errors import InputError

TESTED = (32, 33, 34, 35, 36)


class Version(NamedTuple):
    """Kubernetes 1.<minor>.<patch>. With no patch, the latest is meant."""

    minor: int = 34
    patch: int | None = None

    def __str__(self) -> str:
        return f"1.{self.minor}"

    @property
    def tested(self) -> bool:
        """Whether `make conformance` has compared the engine with this version's kube-scheduler."""
        return self.minor in TESTED

    # Which nodes fit, and how they score

    @property
    def counts_sidecar_ports(self) -> bool:
        return self.minor >= 34

    @property
    def negative_selector_takes_all_namespaces(self) -> bool:
        """The incoming pod's namespaceSelector is also tried on no labels at all, which `NotIn` accepts.

        This is the regression kubernetes/kubernetes#141526. Patch releases after those tested may mend it.
        """
        return 34 <= self.minor <= 36

    @property
    def balances_best_effort_pods(self) -> bool:
        return self.minor < 33

    @property
    def scores_change_in_balance(self) -> bool:
        """kubernetes/kubernetes#135573."""
        return self.minor >= 36

    @property
    def checks_declared_features(self) -> bool:
        return self.minor >= 36

    @property
    def compares_tolerations(self) -> bool:
        """Whether `Gt` and `Lt` are sure to be honoured. Their gate, from 1.35, is off in every version so far."""
        return False

    @property
    def sums_resizes(self) -> bool:
        """Whether a pod holds the largest of its sums, in place of the sum of each container's largest amount.

        A pod-level resize needs no property: only a server that counts it keeps its fields, by default from 1.36.
        """
        return self.minor >= 37

    @property
    def scores_image_volumes(self) -> bool:
        return self.minor >= 36

    @property
    def image_volumes_raise_ceiling(self) -> bool:
        """As containers do: kubernetes/kubernetes#138951."""
        return self.minor >= 37

    @property
    def requires_csi_driver(self) -> bool:
        """Whether a CSIDriver's `preventPodSchedulingIfMissing` is heeded."""
        return self.minor >= 37

    @property
    def scores_storage_capacity(self) -> bool:
        return self.minor >= 37

    @property
    def scores_devices(self) -> bool:
        """Whether DynamicResources prefers nodes that meet earlier options of a prioritized list."""
        return self.minor >= 35

    @property
    def passes_over_unfit_pools(self) -> bool:
        """Before, a pool that lacks slices is used as it is, and one that lists a device twice is an error."""
        return self.minor >= 35

    @property
    def serves_extended_resources_from_devices(self) -> bool:
        return self.minor >= 36

    @property
    def device_timeout_is_error(self) -> bool:
        """Whether a search for devices that takes too long on one node fails the pod on all."""
        return self.minor >= 36

    # Only the words of a message

    @property
    def names_untolerated_taint(self) -> bool:
        return self.minor < 34 or (self.minor == 34 and self.patch in (0, 1))

    @property
    def oversized_pod_is_unresolvable(self) -> bool:
        """Whether preemption passes over a node whose whole allocatable is less than the pod's request."""
        return self.minor >= 34

    @property
    def has_dynamic_resources(self) -> bool:
        return self.minor >= 34

    @property
    def volume_out_of_reach(self) -> str:
        if self.minor < 33:
            return "node(s) had volume node affinity conflict"
        return "node(s) didn't match PersistentVolume's node affinity"

    @property
    def claim_in_use(self) -> str:
        if self.minor < 34:
            return "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode"
        return (
            "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
            "already in-use by another pod"
        )


def parse_version(text: str) -> Version | None:
    found = re.match(r"v?1\.([0-9]{1,3})(?![0-9])(?:\.([0-9]{1,3})(?![0-9]))?", text.strip())
    return Version(int(found[1]), int(found[2]) if found[2] else None) if found else None


def choose_version(flag: str | None, server: str | None, cluster: Cluster) -> Version:
    """The flag's, else the server's, else the one that most kubelets run, else 1.34."""
    if flag:
        if version := parse_version(flag):
            return version
        raise InputError(f"--kubernetes-version: {flag!r} is not a version (such as 1.34)")
    if server and (version := parse_version(server)):
        return version
    reported = Counter(node.kubelet_version for node in cluster.nodes.values())
    kubelets: Counter[int] = Counter()  # by minor version: their patch releases say nothing of the scheduler's
    for text, nodes in reported.items():
        if version := parse_version(text):
            kubelets[version.minor] += nodes
    return Version(max(kubelets, key=lambda minor: (kubelets[minor], minor))) if kubelets else Version()
