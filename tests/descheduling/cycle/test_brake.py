from datetime import timedelta

import msgspec
import pytest
from msgspec.structs import replace

from tests.descheduling.cycle.world import TIMEOUT, put, services
from tests.descheduling.plans import NOW, TAINTS, commands
from trimtab.descheduling.cycle.backoff import Backoff
from trimtab.descheduling.cycle.brake import Attempt, Brake, incident
from trimtab.descheduling.landing.replacement import renew
from trimtab.testing import cluster, node, workload

LATER = NOW + timedelta(minutes=30)


class Trouble:
    def __init__(self):
        self.state, self.brake = services(3, ["old"]), Brake()
        self.planned = commands(self.state, TAINTS)
        self.attempts = [Attempt.of(command, self.state, NOW, TIMEOUT) for command in self.planned]

    def fail(self, n, on="new"):
        old = self.planned[n].pod
        self.state.remove("Pod", old.key)
        self.state.put(new := renew(old, self.state, NOW).changed(node_name=on))
        self.brake.fail(self.attempts[n], new, "it did not start", LATER)
        return new

    def heal(self, now):
        self.brake = msgspec.json.decode(msgspec.json.encode(self.brake), type=Brake)
        self.brake.forgive(self.brake.healed(self.state, now))


@pytest.fixture
def trouble():
    return Trouble()


def test_two_failures_in_a_row_of_different_workloads_set_the_brake(trouble):
    trouble.fail(0)
    trouble.fail(0)
    assert trouble.brake.halt() is None
    trouble.fail(1, on="")
    halt = trouble.brake.halt()
    assert (halt.reason, halt.workloads, halt.nodes) == (
        "failures",
        ("default/ReplicaSet/app00", "default/ReplicaSet/app01"),
        ("new",),
    )


def test_a_success_ends_the_row_but_does_not_release_the_brake(trouble):
    trouble.fail(0)
    trouble.brake.succeed(trouble.attempts[2], ())
    trouble.fail(1)
    assert trouble.brake.halt() is None
    trouble.fail(0)
    trouble.brake.succeed(trouble.attempts[2], ())
    assert len(trouble.brake.halt().workloads) == 2


@pytest.mark.parametrize(("whole", "now", "released"), [(2, LATER, True), (1, LATER, False), (2, NOW, False)])
def test_it_is_released_once_the_workloads_are_whole_and_the_back_off_has_passed(trouble, whole, now, released):
    for new in [trouble.fail(0), trouble.fail(1)][:whole]:
        trouble.state.put(new.changed(ready=True))
    trouble.heal(now)
    assert (trouble.brake.halt() is None) is released


def test_a_success_does_not_forgive_a_service_that_is_still_down(trouble):
    trouble.fail(0)
    trouble.brake.succeed(trouble.attempts[2], trouble.brake.dark(trouble.state))
    trouble.fail(1)
    assert trouble.brake.halt()


def test_an_eviction_with_a_long_grace_period_is_neither_judged_nor_waited_for(trouble):
    trouble.state.put(trouble.planned[0].pod.changed(deleted=NOW + timedelta(days=1)))
    assert not any(attempt.is_awaited(trouble.state, LATER) for attempt in trouble.attempts[:2])
    assert [attempt.is_overdue(trouble.state, LATER) for attempt in trouble.attempts[:2]] == [False, True]


def test_the_last_success_is_judged_again_if_its_service_has_gone_down_since(trouble):
    brake, state, attempt, old = trouble.brake, trouble.state, trouble.attempts[0], trouble.planned[0].pod
    state.remove("Pod", old.key)
    state.put(new := renew(old, state, NOW).changed(node_name="new", ready=True))
    brake.succeed(attempt, ())
    assert brake.unjudged(state, LATER) == []
    state.put(new.changed(ready=False))
    assert (brake.unjudged(state, LATER), brake.unjudged(state, NOW + timedelta(hours=2))) == ([attempt], [])
    brake.fail(attempt, new, "it crashed", LATER)
    assert brake.unjudged(state, LATER) == []


def test_a_workload_that_was_deleted_or_scaled_to_nothing_is_whole(trouble):
    first, second = trouble.fail(0), trouble.fail(1)
    trouble.state.put(replace(trouble.state.workload_of(first), replicas=0))
    trouble.state.remove("ReplicaSet", trouble.state.workload_of(second).key)
    trouble.heal(LATER)
    assert trouble.brake.halt() is None


def test_a_failure_outlasts_a_forgiveness_that_was_found_before_it(trouble):
    trouble.state.put(trouble.fail(0).changed(ready=True))
    healed = trouble.brake.healed(trouble.state, LATER)
    trouble.fail(1)
    trouble.brake.forgive(healed)
    assert trouble.brake.halt() and "new" in trouble.brake.suspects


def test_a_node_is_closed_until_an_ordinary_pod_starts_there(trouble):
    trouble.fail(0)
    put(trouble.state, workload("agent", ["new"], kind="DaemonSet")[1:])
    trouble.state.put(trouble.state.pods["default/agent-0"].changed(started=LATER))
    trouble.heal(LATER)
    assert (list(trouble.brake.suspect_nodes()), trouble.brake.suspect_nodes(only_confirmed=True)) == (["new"], {})
    trouble.fail(1)
    assert list(trouble.brake.suspect_nodes(only_confirmed=True)) == ["new"]
    trouble.state.put(trouble.state.pods["default/resident"].changed(started=LATER))
    trouble.heal(LATER)
    assert not trouble.brake.suspect_nodes()


@pytest.mark.parametrize(("down", "of", "is_incident"), [(1, 2, False), (2, 10, False), (2, 9, True), (21, 100, True)])
def test_an_incident_is_more_than_a_fifth_of_the_nodes_and_at_least_two(down, of, is_incident):
    state = cluster([node(f"n{n}") for n in range(of)])
    for n in range(down):
        state.put(replace(state.nodes[f"n{n}"], ready=False))
    assert (incident(state) is not None) is is_incident


def test_each_miss_doubles_the_wait_and_a_day_of_peace_forgets_them():
    backoff, now, waits = Backoff(), NOW, []
    for pause in (0, 0, 0, 25):
        now += timedelta(hours=pause)
        until = backoff.add("web", "it came back", now)
        assert backoff.add("web", "the same move", now) == until
        waits.append((until - now) / timedelta(minutes=1))
        now = until
    assert (waits, backoff.active(now)) == ([30, 60, 120, 30], {})
