from trimtab.cluster.loading import dump_warnings
from trimtab.objects.kinds import KUBECTL_DUMP
from trimtab.testing import budget, cluster, node, pod, volume, workload


def test_a_dump_of_nodes_and_pods_alone_names_what_it_lacks_and_the_command():
    (warning,) = dump_warnings(cluster(node("a"), workload("web", ["a"], claims=["data"])[1:]))
    for expected in ("replicasets", "persistentvolumeclaims", "services", "poddisruptionbudgets"):
        assert expected in warning.removesuffix(KUBECTL_DUMP)
    assert warning.endswith(KUBECTL_DUMP)


def test_kinds_that_no_pod_needs_are_not_missed():
    full = cluster(node("a"), workload("web", ["a"], claims=["data"]), volume("data"), budget("web", allowed=1))
    assert dump_warnings(full) == []


def test_a_manifest_gets_its_priority_from_its_class():
    urgent = {"kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 7, "preemptionPolicy": "Never"}
    pods = cluster(
        pod("new", priorityClassName="urgent"), pod("old", priorityClassName="urgent", priority=3), urgent
    ).pods
    assert (pods["default/new"].priority, pods["default/new"].preempts) == (7, False)
    assert pods["default/old"].priority == 3
