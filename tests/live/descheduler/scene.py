"""A small live cluster with pods to move, and a descheduler to run on it."""

import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from lab.controlplane import free_port, is_ready
from trimtab.testing import node, workload

TAINTS = "RemovePodsViolatingNodeTaints"


def long(*values):
    """One case of a parametrized test that is left to `make long`."""
    return pytest.param(*values, marks=pytest.mark.long)


def policy(strategy=TAINTS, args=None, point="deschedule", **settings):
    profile = {
        "name": "default",
        "pluginConfig": [{"name": strategy, "args": args or {}}],
        "plugins": {point: {"enabled": [strategy]}},
    }
    return {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile], **settings}


class Scene:
    def __init__(self, plane):
        self.plane, self.api = plane, plane.api
        self.policy_file = plane.write("policy", policy())
        self.port = free_port()
        self.flags = ["--allow-outage"]  # most tests are about other rules, and need no sibling

    def tainted(self, replicas=1, *more):
        """The pods of `web` sit on the tainted node `old`, and belong on `new`."""
        nodes = node("old", taints=["retired=true:NoSchedule"]), node("new")
        self.plane.load([*nodes, *workload("web", ["old"] * replicas, cpu="100m"), *more])

    def come_alive(self, scheduler_config=None, **kubelets):
        self.plane.start_controllers(["replicaset", "statefulset", "disruption"])
        self.plane.start_scheduler(scheduler_config)
        return self.plane.start_kubelets(**kubelets)

    def start(self, *flags, kubeconfig=None, port=0):
        return self.plane.trimtab(
            "descheduler",
            f"--policy-config-file={self.policy_file}",
            f"--kubeconfig={kubeconfig or self.plane.kubeconfig}",
            "--bind-address=127.0.0.1",
            f"--secure-port={port}",
            *self.flags,
            *flags,
        )

    def run_once(self, *flags, code=0, **options):
        process = self.start(*flags, **options)
        assert process.wait() == code, process.log()
        return process.log()

    def staying_on(self, node):
        pods = self.api.list("Pod", fields=f"spec.nodeName={node}")
        return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]

    def ready_on(self, node):
        return sum(map(is_ready, self.staying_on(node)))

    def events(self, reason):
        return self.api.list("Event", fields=f"reason={reason}")

    def metric(self, name, **labels):
        """The sum of the matching series, or None if there is none."""
        lines = [line for line in (self.plane.scrape(self.port) or "").splitlines() if not line.startswith("#")]
        samples = (sample for family in text_string_to_metric_families("\n".join(lines)) for sample in family.samples)
        values = [sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items()]
        return sum(values) if values else None

    def services(self, count, on=("old",), *more):
        """Workloads `app00`, `app01`... that belong on `new`."""
        apps = (each for n in range(count) for each in workload(f"app{n:02}", list(on), cpu="1m"))
        self.plane.load([node("old", taints=["retired=true:NoSchedule"]), node("new", pods=2000), *apps, *more])

    def dark(self, count):
        """How many of those have no Ready pod."""
        pods = (pod for pod in self.api.list("Pod") if is_ready(pod) and "deletionTimestamp" not in pod["metadata"])
        return count - len({app for pod in pods if (app := pod["metadata"]["labels"]["app"]).startswith("app")})

    def command(self, *arguments, code=0):
        process = self.plane.trimtab(*arguments, f"--kubeconfig={self.plane.kubeconfig}")
        assert process.wait() == code, process.log()
        return process.log()

    def brake(self):
        return json.loads(self.api.get("ConfigMap", "kube-system/trimtab-descheduler")["data"]["brake.json"])
