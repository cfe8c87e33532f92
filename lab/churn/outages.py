"""Which Deployments were ever dark: had a Ready pod, and then none."""

from collections import defaultdict

from lab.controlplane import Object, is_ready


class Outages:
    def __init__(self) -> None:
        self.dark: set[str] = set()
        self.serving: defaultdict[str, set[str]] = defaultdict(set)
        """By each Deployment's key, the UIDs of its Ready pods. One that is terminating gets no more traffic."""
        self._deployments: dict[str, str] = {}  # by the pod's UID, since a released pod has lost its label

    def notice(self, change: str, pod: Object) -> None:
        metadata, uid = pod["metadata"], pod["metadata"]["uid"]
        revision = metadata.get("labels", {}).get("pod-template-hash")
        for owner in metadata.get("ownerReferences", ()) if revision else ():
            self._deployments.setdefault(uid, f"{metadata['namespace']}/{owner['name'].removesuffix(f'-{revision}')}")
        if not (deployment := self._deployments.get(uid)):
            return
        serving = self.serving[deployment]
        if change != "DELETED" and is_ready(pod) and not metadata.get("deletionTimestamp"):
            serving.add(uid)
        elif uid in serving:
            serving.remove(uid)
            if not serving:
                self.dark.add(deployment)
