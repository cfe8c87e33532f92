"""Saves a live cluster as a dump that is safe to pass around: what placement needs, without what may be secret."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec

from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError
from trimtab.kube.resources import Resource, unchecked_admission
from trimtab.live.fetch import read_all
from trimtab.objects.kinds import Kind

FORMAT_VERSION = 1

KEPT_ANNOTATIONS = (
    "descheduler.alpha.kubernetes.io/",
    "scheduler.alpha.kubernetes.io/",
    "batch.kubernetes.io/job-index-failure-count",
    "cluster-autoscaler.kubernetes.io/",
    "deployment.kubernetes.io/",
    "kubernetes.io/config.",
    "resource.kubernetes.io/",
    "pv.kubernetes.io/",
    "volume.kubernetes.io/",
    "volume.beta.kubernetes.io/",
    "storage.alpha.kubernetes.io/",
    "storageclass.kubernetes.io/",
    "karpenter.sh/do-not-",
    "stork.libopenstorage.org/",
    "trimtab.io/",
)
_CONTAINER_LISTS = {"containers", "initContainers", "ephemeralContainers"}
_CONTAINER_FIELDS = {"name", "image", "resources", "ports", "restartPolicy", "restartPolicyRules"}
_MOUNT_FIELDS = {"name", "readOnly", "subPath", "bindMountOptions"}
_FREE_FORM = {
    *("managedFields", "message", "volumeAttributes", "attachmentMetadata"),
    *("parameters", "options", "mountOptions", "repository"),
}
_USER_KEYED = {"labels", "matchLabels", "nodeSelector", "selector", "disruptedPods"}
_WEBHOOK_FIELDS = {"name", "rules", "failurePolicy", "namespaceSelector", "objectSelector"}
_DEVICE_TRAITS = {"attributes", "capacity"}


async def write_snapshot(
    client: Client,
    kinds: Iterable[Kind],
    write: Callable[[bytes], object],
    keep_annotations: Sequence[str] = (),
    warn: Callable[[list[str]], object] = lambda notes: None,
) -> int:
    """Writes a v1 List, an item a line, as the pages arrive. Returns the number of items."""
    kinds = {kind.id: kind for kind in kinds}.values()
    types = {kind.id: {"apiVersion": kind.api_version, "kind": kind.name} for kind in kinds}
    prefixes, count = (*KEPT_ANNOTATIONS, *keep_annotations), 0

    def take(resource: Resource, data: msgspec.Raw) -> None:
        nonlocal count
        item = types[resource.kind] | redact(msgspec.json.decode(data), prefixes)
        if resource.kind == "ResourceClaim":
            item.get("status", {}).pop("devices", None)  # whatever the driver chose to note there
        elif item["apiVersion"].startswith("admissionregistration.k8s.io/") and item.get("webhooks"):
            item["webhooks"] = [_redact_webhook(each) for each in item["webhooks"]]
        write((b",\n" if count else b"\n") + msgspec.json.encode(item))
        count += 1

    about = {"version": FORMAT_VERSION, "serverVersion": await client.server_version(), "takenAt": datetime.now(UTC)}
    write(b'{"apiVersion":"v1","kind":"List","trimtabSnapshot":%b,"items":[' % msgspec.json.encode(about))
    warn(unchecked_admission(await read_all(client, map(Resource.of, kinds), take)))
    write(b"\n]}\n")
    return count


async def may_list(client: Client, kinds: Iterable[Kind]) -> bool:
    try:
        for kind in kinds:
            await client.request("GET", Resource.of(kind).path(), params={"limit": "1"})
    except ApiError as error:
        if error.status not in (403, 404):
            raise
        return False
    return True


def redact(value: Any, annotations: tuple[str, ...] = KEPT_ANNOTATIONS) -> Any:
    """Containers and annotations keep only what is known to be needed, in pods and in templates alike."""
    if isinstance(value, list):
        return [redact(item, annotations) for item in value]
    if not isinstance(value, dict):
        return value
    return {key: _redact_field(key, item, annotations) for key, item in value.items() if key not in _FREE_FORM}


def _redact_field(key: str, value: Any, annotations: tuple[str, ...]) -> Any:
    if key == "annotations" and isinstance(value, dict):
        return {name: text for name, text in value.items() if name.startswith(annotations)}
    if key in _CONTAINER_LISTS and isinstance(value, list):
        return [_redact_container(each) for each in value if isinstance(each, dict)]
    if key == "devices" and isinstance(value, list):
        return [_redact_device(each, annotations) for each in value]
    return value if key in _USER_KEYED else redact(value, annotations)


def _redact_container(container: dict[str, Any]) -> dict[str, Any]:
    """Of a mount it keeps what a node must support and what tells whether a hostPath is written to."""
    kept = {field: container[field] for field in container if field in _CONTAINER_FIELDS}
    if mounts := container.get("volumeMounts"):
        kept["volumeMounts"] = [{field: each[field] for field in each if field in _MOUNT_FIELDS} for each in mounts]
    return kept


def _redact_webhook(webhook: dict[str, Any]) -> dict[str, Any]:
    """A URL, a path or a match condition may hold a token."""
    kept = {field: webhook[field] for field in webhook if field in _WEBHOOK_FIELDS}
    if service := webhook.get("clientConfig", {}).get("service"):
        kept["clientConfig"] = {"service": {field: service.get(field) for field in ("namespace", "name")}}
    return kept


def _redact_device(device: Any, annotations: tuple[str, ...]) -> Any:
    """Selectors read a device's attributes, whatever their names."""
    traits = {name: device[name] for name in _DEVICE_TRAITS & device.keys()} if isinstance(device, dict) else {}
    return redact(device, annotations) | traits if traits else redact(device, annotations)
