"""Asks the API server what this login may do."""

import msgspec

from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError

_PATH = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


class _Status(msgspec.Struct):
    allowed: bool = False


class _Review(msgspec.Struct):
    status: _Status


async def is_allowed(client: Client, verb: str, plural: str) -> bool:
    """In every namespace. The question is a POST that stores nothing, so it needs no Lease."""
    spec = {"resourceAttributes": {"verb": verb, "resource": plural}}
    review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": spec}
    async with client.sibling() as asker:
        try:
            return asker.decode(await asker.request("POST", _PATH, review), _Review).status.allowed
        except ApiError as error:
            if not error.is_refusal:
                raise
            return False
