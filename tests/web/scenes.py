"""A small cluster with one of everything that the page shows."""

from datetime import UTC, datetime, timedelta

from trimtab.descheduling.policy.reading import parse_policy
from trimtab.scheduling.engine import Engine
from trimtab.sentinel.manifest import Check, Manifest, Status
from trimtab.testing import budget, cluster, node, pod, workload
from trimtab.web.scene import Scene

NOW = datetime(2026, 2, 1, tzinfo=UTC)
MARKUP = "<img src=x onerror=\"document.title='run'\"></script><b>é😀&amp;$data</b>"
SECRET = "hunter2-hunter2"


def policy_of(**points):
    """Each extension point maps its strategies to their arguments."""
    profile = {
        "name": "main",
        "pluginConfig": [{"name": name, "args": args} for each in points.values() for name, args in each.items()],
        "plugins": {point: {"enabled": list(each)} for point, each in points.items()},
    }
    return {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile]}


POLICY = policy_of(
    deschedule={"RemovePodsViolatingNodeTaints": {}},
    balance={"LowNodeUtilization": {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}},
)


def manifests():
    """`busy` is at 75% and gives one pod to `idle`. `db` is on a tainted node, held there by its budget."""
    containers = [{"name": "main", "image": "app", "env": [{"name": "PASSWORD", "value": SECRET}], "args": [SECRET]}]
    odd = node("tainted", zone=MARKUP, labels={"pool": MARKUP}, taints=["repair=yes:NoSchedule"])
    odd["metadata"]["annotations"] = {"key": SECRET}
    return [
        node("busy", zone="a"),
        node("idle", zone="b"),
        odd,
        *workload("web", ["busy"] * 3, cpu=1),
        *workload("db", ["tainted"], cpu=1),
        budget("db", allowed=0),
        pod("odd", on="idle", labels={"note": MARKUP}, annotations={"key": SECRET}, containers=containers),
    ]


def scene(*more, **fields):
    fields = {"policy": parse_policy(POLICY), "now": NOW, "title": "test", "engine": Engine(), **fields}
    return Scene(cluster=cluster(manifests(), more), **fields)


def audits():
    def audit(minutes, status, evicted, detail):
        time, checks = NOW + timedelta(minutes=minutes), (Check("burst", status, detail),)
        return Manifest(status=status, cluster_name="prod", audit_timestamp=time, pods_evicted=evicted, checks=checks)

    return [audit(0, Status.ALERT, 49, MARKUP), audit(20, Status.NOMINAL, 2, "2 evictions in a cycle")]
