"""Changes a node's taints without losing those that others add meanwhile."""

from collections.abc import Callable
from typing import Any

import msgspec

from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError, KubeError, MissingRights
from trimtab.kube.resources import Resource
from trimtab.live.state.store import MISSING_RIGHT_FIX
from trimtab.objects.kinds import KINDS

Taints = list[dict[str, Any]]

_NODES = Resource.of(KINDS["Node"])
_CONFLICTS = 8


async def edit_taints(client: Client, node: str, edited: Callable[[Taints], Taints]) -> bool:
    """Whether it changed the node. A patch replaces all taints, so it names the version that it has read."""
    for _ in range(_CONFLICTS):
        try:
            found = msgspec.json.decode(await client.request("GET", _NODES.path(node)))
            taints = found.get("spec", {}).get("taints") or []
            if (wanted := edited(taints)) == taints:
                return False
            patch = {"metadata": {"resourceVersion": found["metadata"]["resourceVersion"]}, "spec": {"taints": wanted}}
            await client.request("PATCH", _NODES.path(node), patch, content_type="application/merge-patch+json")
            return True
        except ApiError as error:
            if error.status == 404:
                return False
            if error.status == 403:
                raise MissingRights(["get and patch nodes"], MISSING_RIGHT_FIX) from error
            if error.status != 409:
                raise
    raise KubeError(f"cannot change the taints of {node}: others keep changing the node")
