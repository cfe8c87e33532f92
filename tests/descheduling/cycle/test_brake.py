from datetime import timedelta

import msgspec
import pytest
from msgspec.structs import replace

from tests.descheduling.cycle.world import TIMEOUT, put, services
from tests.descheduling.plans import NOW, TAINTS, commands
from trimtab.descheduling.cycle.attempts import Attempt, Moved
from trimtab.descheduling.cycle.backoff import Backoff
from trimtab.descheduling.cycle.brake import Brake, incident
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
    trouble.brake.succeed(trouble.attempts[2], trouble.brake.unmended(trouble.state))
    trouble.fail(1)
    assert trouble.brake.halt()


def test_an_eviction_with_a_long_grace_period_is_neither_judged_nor_waited_for(trouble):
    trouble.state.put(trouble.planned[0].pod.changed(deleted=NOW + timedelta(days=1)))
    assert not any(attempt.is_awaited(trouble.state, LATER) for attempt in trouble.attempts[:2])
    assert [attempt.is_overdue(trouble.state, LATER) for attempt in trouble.attempts[:2]] == [False, True]


def test_one_good_pod_does_not_clear_a_node_on_which_other_replacements_crash(trouble):
    crashing = trouble.fail(0)
    trouble.brake.remember(Moved.of(trouble.attempts[0], crashing))
    trouble.state.put(trouble.fail(1).changed(ready=True))
    trouble.heal(LATER)
    assert "new" in trouble.brake.suspects
    trouble.state.put(crashing.changed(ready=True))
    trouble.heal(LATER)
    assert not trouble.brake.suspects


def test_a_pod_clears_its_node_only_once_it_is_proven(trouble):
    (_, started) = workload("fresh", ["new"])
    started["status"] |= {"startTime": LATER.isoformat()}
    started["status"]["conditions"][0]["lastTransitionTime"] = LATER.isoformat()
    trouble.fail(0)
    put(trouble.state, started)
    healed = [trouble.brake.healed(trouble.state, LATER + timedelta(seconds=n), timedelta(minutes=1)) for n in (59, 60)]
    assert [list(each.nodes) for each in healed] == [[], ["new"]]


def test_a_brake_that_was_set_by_hand_holds_until_it_is_resumed(trouble):
    trouble.brake.engaged = True
    trouble.heal(LATER)
    assert "trimtab resume" in trouble.brake.halt().detail


@pytest.mark.parametrize(
    ("theirs", "seconds", "holds"),
    [
        pytest.param({}, 0, False, id="the same workload"),
        pytest.param({}, 20, True, id="a claim that has lapsed"),
        pytest.param({"workload": "other", "outage": False}, 0, True, id="another workload"),
        pytest.param({"workload": "other", "outage": False, "services": ("s",)}, 0, False, id="the same Service"),
        pytest.param({"workload": "other"}, 0, False, id="two outages"),
    ],
)
def test_a_claim_keeps_other_processes_off(trouble, theirs, seconds, holds):
    now, ours = NOW + timedelta(seconds=seconds), replace(trouble.attempts[0], services=("s",))
    trouble.brake.begin(replace(trouble.attempts[0], uid="sibling", by="them", **theirs), NOW)
    trouble.brake.begin(ours := replace(ours, by="us", claimed_until=LATER), now)
    assert trouble.brake.holds(ours, now) is holds


def test_a_lapsed_claim_is_not_renewed_once_another_process_has_the_workload(trouble):
    ours = replace(trouble.attempts[0], by="us")
    trouble.brake.begin(ours, NOW)
    trouble.brake.begin(replace(ours, uid="sibling", by="them", claimed_until=LATER + TIMEOUT), LATER)
    trouble.brake.renew("us", LATER)
    assert not trouble.brake.holds(ours, LATER)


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
