"""The judge of outages, fed with EndpointSlices."""

import pytest

from lab.soak.endpoints import OUTAGE, PROVEN, Endpoints
from lab.soak.services import EXPENDABLE
from lab.soak.tally import Tally


class Service:
    def __init__(self, name, *pods):
        self.name, self.now, self.tally, self.ready = name, 0, Tally(), {}
        self.judge = Endpoints(self.tally, lambda: self.now)
        for each in pods:
            self.gain(each)
        self.now = 100

    @property
    def broken(self):
        return [rule for rule, _ in self.tally.violations]

    def gain(self, pod):
        self.judge.became_ready(pod)
        self._publish(pod, ready=True)

    def lose(self, pod, after=0, evicted=True):
        self.now += after
        if evicted:
            self.judge.was_evicted(pod)
        self._publish(pod, ready=False)

    def _publish(self, pod, ready):
        """Each pod has a slice to itself."""
        labels = {"kubernetes.io/service-name": self.name, "endpointslice.kubernetes.io/managed-by": "controller"}
        endpoints = [{"targetRef": {"uid": pod}, "conditions": {"ready": ready}}]
        self.judge.take({"metadata": {"namespace": "n", "name": pod, "labels": labels}, "endpoints": endpoints}, False)


@pytest.mark.parametrize(("name", "expected"), [("web", [OUTAGE]), (f"{EXPENDABLE}1", [])])
def test_evicting_the_last_endpoint_is_an_outage_unless_that_is_accepted(name, expected):
    service = Service(name, "a", "b")
    service.lose("a")
    assert not service.broken
    service.lose("b")
    assert service.broken == expected


@pytest.mark.parametrize(("after", "expected"), [(5, []), (13, [OUTAGE])])
def test_a_loss_to_others_excuses_only_an_eviction_that_could_not_know_of_it(after, expected):
    service = Service("web", "a", "b")
    service.lose("a", evicted=False)
    service.lose("b", after)
    assert service.broken == expected


def test_an_outage_that_others_cause_breaks_no_rule():
    service = Service("web", "a")
    service.lose("a", evicted=False)
    assert not service.broken


@pytest.mark.parametrize(("after", "expected"), [(6, []), (3, [PROVEN])])
def test_a_replacement_must_be_proven_before_its_last_sibling_goes(after, expected):
    service = Service("web", "a", "b")
    service.lose("a")
    service.gain("c")
    service.lose("b", after)
    assert service.broken == expected
