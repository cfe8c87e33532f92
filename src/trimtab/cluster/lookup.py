"""A pod by the name that a person typed."""

from difflib import get_close_matches

from trimtab.cluster.state import Cluster
from trimtab.errors import InputError
from trimtab.objects.pod import Pod


def pod_named(name: str, cluster: Cluster) -> Pod:
    if pod := cluster.pods.get(name if "/" in name else f"default/{name}"):
        return pod
    same_name = [key for key in cluster.pods if key.endswith("/" + name.rpartition("/")[2])]
    close = same_name or get_close_matches(name, [key for key in cluster.pods if key[:3] == name[:3]][:5000], n=1)
    raise InputError(f"there is no pod {name!r}" + (f"; did you mean {close[0]}?" if close else ""))
