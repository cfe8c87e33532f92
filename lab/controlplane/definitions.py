"""Custom kinds with no schema, to stand in for those of operators that are not at hand."""

from contextlib import suppress

from lab.controlplane.api import Api, ApiFailure
from lab.controlplane.process import wait_for


def define(api: Api, api_version: str, kind: str, plural: str, *, namespaced: bool = True) -> None:
    """Returns once the kind can be both discovered and listed. The server gets there in several steps."""
    group, _, version = api_version.partition("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    metadata = {"name": f"{plural}.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved"}}
    spec = {
        "group": group,
        "names": {"kind": kind, "plural": plural},
        "scope": "Namespaced" if namespaced else "Cluster",
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    header = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    api.create(header | {"metadata": metadata, "spec": spec})

    def served() -> bool:
        with suppress(ApiFailure):
            api.request("GET", f"/apis/{api_version}/{plural}")
            groups = [each["name"] for each in api.request("GET", "/apis")["groups"]]
            resources = [each["name"] for each in api.request("GET", f"/apis/{api_version}")["resources"]]
            return group in groups and plural in resources
        return False

    wait_for(served, f"the kind {kind}")
