import pytest
from msgspec.structs import replace

from trimtab import testing
from trimtab.live.scheduler.assumptions import Assumptions


@pytest.fixture
def cluster():
    return testing.cluster(testing.node("a"), testing.pod("p", cpu=1), testing.volume("data"))


@pytest.fixture
def assumptions(cluster):
    return Assumptions(cluster, lambda old, new: None)


def test_an_update_from_before_the_binding_does_not_free_the_room(cluster, assumptions):
    pod = cluster.pods["default/p"]
    assumptions.assume(pod, "a")
    cluster.put(assumptions.adjust(pod.changed(resource_version="2")))
    assert [each.resource_version for each in cluster.pods_on("a")] == ["2"]
    assumptions.forget(pod)
    assert not cluster.pods_on("a")
    assert cluster.waiting[pod.key].resource_version == "2"


@pytest.mark.parametrize("fields", [{"node_name": "elsewhere"}, {"uid": "another"}])
def test_the_server_wins_once_the_pod_is_bound_or_replaced(cluster, assumptions, fields):
    pod = cluster.pods["default/p"]
    assumptions.assume(pod, "a")
    cluster.put(assumptions.adjust(pod.changed(**fields)))
    assumptions.forget(pod)
    assert cluster.pods[pod.key] == pod.changed(**fields)


def test_a_reserved_volume_outlasts_a_new_list_but_not_a_change(cluster, assumptions):
    real = cluster.volumes["pv-data"]
    reserved = assumptions.reserve([promised := replace(real, claim="default/other")])
    assert assumptions.adjust(real) == promised
    cluster.put(assumptions.adjust(newer := replace(real, resource_version="2")))
    assumptions.release(reserved)
    assert cluster.volumes["pv-data"] == newer


def test_releasing_or_clearing_leaves_what_the_server_showed(cluster, assumptions):
    before = cluster.objects()
    promised = replace(cluster.volumes["pv-data"], claim="default/other")
    assumptions.release(assumptions.reserve([promised]))
    assert cluster.objects() == before
    assumptions.reserve([promised, replace(promised, key="invented")])
    assumptions.nominate(cluster.pods["default/p"], "a")
    assumptions.clear()
    assert cluster.objects() == before and not cluster.nominated
