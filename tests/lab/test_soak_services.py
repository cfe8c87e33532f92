"""The judges of what moves do to services, fed as etcd would feed them."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from lab.controlplane.faults import Stuck, status_of
from lab.soak import judges, manifests, services
from lab.soak.judges import Write
from lab.soak.record import Record
from lab.soak.tally import Tally

EVICTED = {"type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI"}
RELEASE = {"trimtab.io/released": json.dumps({"replicaSetUid": "set"})}


class World:
    def __init__(self):
        self.tally, self.now = Tally(), datetime(2026, 1, 1, tzinfo=UTC)
        self.record = Record(self.tally)
        self.record.take({"kind": "ReplicaSet", "metadata": {"uid": "set", "name": "set", "ownerReferences": [{}]}})

    @property
    def broken(self):
        return [rule for rule, _ in self.tally.violations]

    def start(self, app, number=0, stuck=None):
        pod = manifests.batch_pod(f"{app}-{number}", 1, 1, urgent=False) | {"status": {}}
        pod["metadata"] |= {"uid": f"{app}-{number}", "labels": {"app": app}}
        pod["spec"]["nodeName"] = "n"
        self.record.take(pod)
        return self.change(pod, status_of(pod, stuck))

    def change(self, pod, status=None, **metadata):
        self.record.take(pod := pod | {"metadata": pod["metadata"] | metadata, "status": status or pod["status"]})
        return pod

    def evict(self, pod, after=20):
        self.now += timedelta(seconds=after)
        evicted = EVICTED | {"lastTransitionTime": self.now.isoformat()}
        pod = self.change(pod, pod["status"] | {"conditions": [*pod["status"]["conditions"], evicted]})
        self.change(pod, deletionTimestamp="now")

    def lose(self, app):
        self.evict(self.start(app))
        return self.start(app, 1, Stuck.CREATING)


@pytest.fixture
def world():
    return World()


def test_a_third_lost_service_is_one_too_many(world):
    world.lose("solo-a"), world.lose("solo-b")
    assert not world.broken
    world.lose("solo-c")
    assert world.broken == [services.AVAILABLE]


@pytest.mark.parametrize(("stuck", "expected"), [(None, []), (Stuck.UNREADY, [services.ONE_OUTAGE])])
def test_the_next_outage_waits_for_the_last(world, stuck, expected):
    world.evict(world.start("solo-a"))
    world.start("solo-a", 1, stuck)
    world.evict(world.start("solo-b"), after=9)
    assert world.broken == expected


def test_a_service_that_is_back_is_not_lost(world):
    for name in "abc":
        stuck = world.lose(f"solo-{name}")
        world.change(stuck, status_of(stuck, None))
    assert (world.broken, world.record.services.most_lost) == ([], 1)


def test_a_slow_start_a_lost_node_and_a_failed_surge_lose_nothing(world):
    world.evict(world.start("solo-slow"))
    world.start("solo-slow", 1, Stuck.UNREADY)
    world.change(world.start("solo-orphan"), deletionTimestamp="now")
    world.start("solo-orphan", 1, Stuck.CREATING)
    world.change(world.start("solo-surging"), annotations=RELEASE)
    world.start("solo-surging", 1, Stuck.CREATING)
    assert world.record.services.most_lost == 0


@pytest.mark.parametrize(("stuck", "expected"), [(None, []), (Stuck.UNREADY, [services.EARLY])])
def test_a_released_pod_goes_only_after_its_replacement_is_ready(world, stuck, expected):
    old = world.change(world.start("solo-a"), annotations=RELEASE)
    world.start("solo-a", 1, stuck)
    world.evict(old)
    assert world.broken == expected


@pytest.mark.parametrize(("engaged", "expected"), [(False, []), (True, [judges.BRAKE])])
def test_nothing_is_evicted_under_the_brake(world, engaged, expected):
    metadata = {"namespace": "kube-system", "name": "trimtab-descheduler"}
    data = {"brake.json": json.dumps({"engaged": engaged})}
    world.record.take({"kind": "ConfigMap", "metadata": metadata, "data": data})
    world.evict(world.start("web"))
    judges.judge_brake([Write(0, "replica", "lease", "a", "POST /", 1, "web-0")], world.record.evicted, world.tally)
    assert world.broken == expected


def test_a_calm_leaves_no_pod_gated_released_doubled_or_missing(world):
    def rules(replicas):
        return [rule for rule, *_ in services.unsettled(world.record.staying(), {"default/web": replicas})]

    first = world.start("web")
    assert (rules(1), rules(2)) == ([], [services.WHOLE])
    world.start("web", 1)
    assert (rules(1), rules(2)) == ([services.WHOLE], [])
    world.change(first | {"spec": first["spec"] | {"schedulingGates": [{"name": "g"}]}}, annotations=RELEASE)
    assert rules(2) == [services.GATED, services.RELEASED]
