"""Runs `trimtab scheduler` on the test control plane, with only the rights that its manual names."""

from prometheus_client.parser import text_string_to_metric_families

from lab.controlplane import free_port, wait_for
from trimtab import testing

ACCOUNT = "kube-system/trimtab"
_RBAC = "rbac.authorization.k8s.io"


def pod(name, **fields):
    return testing.pod(name, **{"schedulerName": "trimtab", **fields})


def priority_class(name, value, **fields):
    return {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": name},
        "value": value,
        **fields,
    }


def storage_class(name, provisioner):
    kind = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name}}
    return kind | {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}


def claim(name, storage):
    spec = {
        "storageClassName": storage,
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
    }
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec}


def local_volume(name, storage, on, **spec):
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [on]}]}
    spec |= {"storageClassName": storage, "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}}
    spec |= {"local": {"path": f"/mnt/{name}"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}


def profile(name="trimtab", **plugins):
    return {"schedulerName": name, "plugins": plugins}


def enabled(*names):
    return {"enabled": [{"name": name} for name in names]}


def _rights():
    leases = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["get", "create", "update"]}
    yield {"apiVersion": f"{_RBAC}/v1", "kind": "ClusterRole", "metadata": {"name": "leases"}, "rules": [leases]}
    for role in ("system:kube-scheduler", "system:volume-scheduler", "leases"):
        yield {
            "apiVersion": f"{_RBAC}/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": f"trimtab-{role}"},
            "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "namespace": "kube-system", "name": "trimtab"}],
        }


class Rig:
    def __init__(self, plane):
        self.plane, self.api = plane, plane.api
        plane.load(_rights())
        self.kubeconfig = plane.kubeconfig_for(ACCOUNT)

    def start(self, *flags, elect=False, kubeconfig=None, **config):
        """Further keywords are fields of the configuration."""
        self.port = free_port()
        if config:
            head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
            flags = (*flags, "--config", self.plane.write("scheduler", {**head, "profiles": [profile()], **config}))
        self.process = self.plane.trimtab(
            "scheduler",
            f"--kubeconfig={kubeconfig or self.kubeconfig}",
            f"--leader-elect={elect}",
            "--bind-address=127.0.0.1",
            f"--secure-port={self.port}",
            *flags,
        )
        return self.process

    def add(self, *objects):
        self.plane.load(objects)

    def until(self, condition, what):
        return self.process.wait_until(condition, what)

    def pod(self, name):
        return self.api.get("Pod", f"default/{name}")

    def node_of(self, name):
        return self.pod(name)["spec"].get("nodeName")

    def bound(self, name):
        return self.until(lambda: self.node_of(name), f"{name} to be bound")

    def condition(self, name, type="PodScheduled"):
        return next((each for each in self.pod(name)["status"].get("conditions", ()) if each["type"] == type), {})

    def pending(self, name, words=""):
        """The pod's PodScheduled condition, once it is false and has these words."""

        def told():
            condition = self.condition(name)
            return condition if condition.get("status") == "False" and words in condition["message"] else None

        return self.until(told, f"{name} to be told {words!r}")

    def events(self, name, reason):
        return self.api.list("Event", "default", fields=f"involvedObject.name={name},reason={reason}")

    def event(self, name, reason):
        return self.until(lambda: self.events(name, reason), f"a {reason} Event of {name}")[0]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(wait_for(lambda: self.plane.scrape(self.port), "the metrics"))
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())
