"""Binds through the API server."""

from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.scheduling.framework import (
    Api,
    Plugin,
)


class DefaultBinder(Plugin):
    """Creates the pod's Binding."""

    async def bind(self, pod: Pod, node: str, cluster: Cluster, api: Api) -> bool:
        # The UID makes the server refuse if the pod has been replaced by another of the same name.
        binding = {
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"name": pod.name, "uid": pod.uid},
            "target": {"kind": "Node", "name": node},
        }
        await api.call("POST", f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}/binding", binding)
        return True
