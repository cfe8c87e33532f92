"""Stands in for dynamic resource allocation, which trimtab does not do."""

from datetime import timedelta

from trimtab.cluster.state import Cluster
from trimtab.formats.spec import Spec
from trimtab.objects.pod import Pod
from trimtab.scheduling.framework import Filtering, Filters, Plugin, Unschedulable


class DynamicResourcesArgs(Spec, frozen=True):
    filter_timeout: timedelta | None = None
    binding_timeout: timedelta | None = None


class DynamicResources(Plugin):
    """Keeps a pod with resource claims Pending, since binding it without its devices would break it."""

    Args = DynamicResourcesArgs
    also_at = ("preEnqueue", "filter", "score", "reserve", "preBind")

    def pre_filter(self, pod: Pod, cluster: Cluster) -> None:
        if pod.has_resource_claims:
            raise Unschedulable("pods with resource claims are not supported by trimtab")

    def post_filter(self, pod: Pod, cluster: Cluster, outcome: Filtering, filters: Filters) -> str | None:
        if not self.version.has_dynamic_resources:
            return None
        if self.name in outcome.unasked:
            raise Unschedulable("not found")  # upstream misses its pre-filter's state, and these words end the message
        return "no new claims to deallocate"
