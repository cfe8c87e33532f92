from trimtab import Cluster, Node, Pod, SchedulerPlugin


class AvoidSpot(SchedulerPlugin):
    """Keeps delicate pods off spot nodes."""

    def filter_node(self, pod: Pod, node: Node, cluster: Cluster) -> str | None:
        if "example.com/delicate" in pod.labels and "example.com/spot" in node.labels:
            return "node(s) were spot instances"
        return None
