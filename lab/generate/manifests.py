"""An application's objects as an API server would hold them, with pods of a realistic size (about 5 KB)."""

from collections.abc import Iterator
from hashlib import sha256
from random import Random

from lab.generate.apps import NAMESPACES, PRIORITIES, App, make_uid
from lab.generate.nodes import Manifest
from trimtab import testing

_CREATED = "2026-01-01T00:00:00Z"
_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_ADMITTED = [
    {"key": f"node.kubernetes.io/{state}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    for state in ("not-ready", "unreachable")
]
_TOKEN = {
    "defaultMode": 420,
    "sources": [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    ],
}
_CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")


def foundations() -> Iterator[Manifest]:
    for name, team in NAMESPACES.items():
        yield {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"team": team}}}
    for name, value in PRIORITIES.items():
        head = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}}
        yield head | {"value": value, "preemptionPolicy": "Never"}
    head = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "zonal"}}
    yield head | {"provisioner": "disk.example", "volumeBindingMode": "WaitForFirstConsumer"}


def controller_objects(app: App, replicas: int) -> Iterator[Manifest]:
    """The controller, and its Deployment, Service and budget if it has them."""
    metadata = {"name": app.name, "namespace": app.namespace, "generation": 1, "creationTimestamp": _CREATED}
    selector = {"matchLabels": app.labels}
    template = {field: value for field, value in _dressed(app).items() if field not in ("priority", "preemptionPolicy")}
    spec: Manifest = {"selector": selector, "template": {"metadata": {"labels": app.labels}, "spec": template}}
    status = {"observedGeneration": 1}
    if app.kind != "DaemonSet":
        spec |= {"replicas": replicas}
        status |= dict.fromkeys(("replicas", "readyReplicas", "availableReplicas"), replicas)
    if app.kind == "StatefulSet":
        claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        claims = [{"metadata": {"name": "data"}, "spec": claim | {"storageClassName": "zonal"}}]
        spec |= {"podManagementPolicy": "Parallel", "volumeClaimTemplates": claims}
    if app.kind in ("StatefulSet", "DaemonSet"):  # The pods have no revision label, so a controller would roll them.
        spec |= {"updateStrategy": {"type": "OnDelete"}}
    controller = {
        "apiVersion": "apps/v1",
        "kind": app.kind,
        "metadata": metadata | {"uid": app.uid},
        "spec": spec,
        "status": status,
    }
    yield from _with_deployment(app, controller) if app.revision else [controller]
    if app.has_service:
        service = {"clusterIP": "None", "clusterIPs": ["None"], "selector": app.labels}
        yield {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service}
    if app.has_budget:
        allowed = -(-replicas // 4)
        health = {"currentHealthy": replicas, "expectedPods": replicas, "desiredHealthy": replicas - allowed}
        yield {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": metadata,
            "spec": {"maxUnavailable": "25%", "selector": selector},
            "status": health | {"observedGeneration": 1, "disruptionsAllowed": allowed},
        }


def _with_deployment(app: App, replica_set: Manifest) -> Iterator[Manifest]:
    """The two templates differ in the revision label alone, or the Deployment would roll its pods."""
    metadata, spec, uid = replica_set["metadata"], replica_set["spec"], make_uid(Random(app.uid))
    status = replica_set["status"] | {"updatedReplicas": spec["replicas"]}
    yield replica_set | {"kind": "Deployment", "metadata": metadata | {"uid": uid}, "status": status}
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": app.name, "uid": uid, "controller": True}
    template = spec["template"] | {"metadata": {"labels": app.pod_labels}}
    yield replica_set | {
        "metadata": metadata | {"name": app.controller_name, "labels": app.pod_labels, "ownerReferences": [owner]},
        "spec": spec | {"selector": {"matchLabels": app.pod_labels}, "template": template},
    }


def volume_objects(app: App, pod_name: str, zone: str) -> list[Manifest]:
    volume, claim = testing.volume(f"data-{pod_name}", namespace=app.namespace, zone=zone, storageClassName="zonal")
    claim["spec"]["storageClassName"] = "zonal"
    return [volume, claim]


def pod_object(app: App, name: str, node: str | None) -> Manifest:
    """Running on the node, or Pending without one."""
    random = Random(f"{app.uid}/{name}")
    spec = _dressed(app)
    token = f"kube-api-access-{random.getrandbits(20):05x}"
    mount = {"name": token, "mountPath": _ACCOUNT, "readOnly": True}
    spec["containers"] = [each | {"volumeMounts": [mount]} for each in spec["containers"]]
    spec["volumes"] = [*spec.get("volumes", ()), {"name": token, "projected": _TOKEN}]
    spec["tolerations"] = [*spec.get("tolerations", ()), *_ADMITTED]
    labels = app.pod_labels
    if app.kind == "StatefulSet":
        spec["volumes"].append({"name": "data", "persistentVolumeClaim": {"claimName": f"data-{name}"}})
        spec |= {"hostname": name}
        labels |= {"statefulset.kubernetes.io/pod-name": name, "apps.kubernetes.io/pod-index": name.rpartition("-")[2]}
    elif app.kind == "DaemonSet":
        term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        spec["affinity"] = {"nodeAffinity": required}
    metadata = {"name": name, "namespace": app.namespace, "uid": make_uid(random), "creationTimestamp": _CREATED}
    owner = {"apiVersion": "apps/v1", "kind": app.kind, "name": app.controller_name, "uid": app.uid, "controller": True}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"labels": labels, "ownerReferences": [owner] if app.kind else []},
        "spec": spec | ({"nodeName": node} if node else {}),
        "status": _running(spec, mount, random) if node else {"phase": "Pending", "qosClass": "Burstable"},
    }


def _dressed(app: App) -> Manifest:
    """The pod spec with the bulk that real ones have and that no scheduler reads."""
    env = [{"name": f"SETTING_{n}", "value": f"{app.name}.{app.namespace}.example/value-{n}"} for n in range(10)]
    probe = {"httpGet": {"path": "/healthz", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10, "timeoutSeconds": 1}
    bulk = {
        "env": env,
        "readinessProbe": probe,
        "imagePullPolicy": "IfNotPresent",
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
    }
    defaults = {"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler"}
    return defaults | app.spec | {"containers": [each | bulk for each in app.spec["containers"]]}


def _running(spec: Manifest, mount: Manifest, random: Random) -> Manifest:
    started = f"2026-01-01T{random.randrange(24):02}:{random.randrange(60):02}:{random.randrange(60):02}Z"
    address = f"10.244.{random.randrange(256)}.{random.randrange(256)}"
    statuses = [
        {
            "name": each["name"],
            "image": each["image"],
            "imageID": f"{each['image']}@sha256:{sha256(each['image'].encode()).hexdigest()}",
            "containerID": f"containerd://{random.getrandbits(256):064x}",
            "ready": True,
            "started": True,
            "restartCount": 0,
            "state": {"running": {"startedAt": started}},
            "lastState": {},
            "resources": each["resources"],
            "allocatedResources": each["resources"]["requests"],
            "volumeMounts": [mount],
        }
        for each in spec["containers"]
    ]
    conditions = [
        {"type": name, "status": "True", "lastProbeTime": None, "lastTransitionTime": started} for name in _CONDITIONS
    ]
    network = {"podIP": address, "podIPs": [{"ip": address}]}
    return {"phase": "Running", "startTime": started, "conditions": conditions, "containerStatuses": statuses} | network
