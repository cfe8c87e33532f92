"""Whole cycles in which replacements become Ready, and may crash later."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.descheduling.cycle.world import World, put, services
from tests.descheduling.plans import NOW, TAINTS, deployment, policy, retiring
from trimtab.descheduling.cycle.attempts import CLAIM, Attempt
from trimtab.descheduling.cycle.flight import Result, Stage
from trimtab.descheduling.cycle.machine import Cycle
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.methods.surge import released
from trimtab.descheduling.options import PlanOptions
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, pod, workload
from trimtab.web.tour.history import app_of
from trimtab.web.tour.playback import Playback

START_UP = 20  # as the tour's kubelets have it


class Crashing(Playback):
    def __init__(self, *apps, after=None, min_ready=60, min_ready_seconds=0, **options):
        state = cluster(retiring("old"), node("new"), pod("resident", on="new", labels={"app": "resident"}), apps)
        for owner in [*state.all("ReplicaSet").values(), *state.all("StatefulSet").values()]:
            state.put(replace(owner, min_ready_seconds=min_ready_seconds, ordered=False))
        self.request = Request(policy(TAINTS), Engine(), PlanOptions(min_ready=timedelta(seconds=min_ready), **options))
        super().__init__(self.request, state, NOW, ())
        self.after, self.fewest_ready, self.fewest_proven = after, {}, {}
        self.apps = set(map(app_of, state.pods.values()))

    @property
    def seconds(self):
        return (self._now - NOW).total_seconds()

    def _tick(self):
        for each in list(self.cluster.pods.values()):
            if self.after and each.ready and each.created >= NOW and (self._now - each.started).seconds >= self.after:
                self.cluster.put(each.changed(ready=False))
        super()._tick()
        for app in self.apps:
            ready = [each for each in self.cluster.pods.values() if app_of(each) == app and each.ready]
            proven = sum(self._now - each.started >= timedelta(seconds=60) for each in ready)
            self.fewest_ready[app] = min(len(ready), self.fewest_ready.get(app, 99))
            self.fewest_proven[app] = min(proven, self.fewest_proven.get(app, 99))

    def _play_kubelet(self, flight):
        if not flight.was_ready:
            super()._play_kubelet(flight)


@pytest.mark.parametrize("kind", ["ReplicaSet", "StatefulSet"])
@pytest.mark.parametrize("wait", [{"min_ready": 60}, {"min_ready": 0, "min_ready_seconds": 90}])
def test_a_set_of_three_keeps_two_ready_pods_when_its_replacements_crash(kind, wait):
    played = Crashing(workload("db", ["old"] * 3, kind=kind), after=20, **wait).run()
    assert (played.fewest_ready["db"], len(played._moves.failures)) == (2, 1)


def test_late_crashes_set_the_brake_and_darken_no_pair():
    played = Crashing([workload(f"app{n}", ["old"] * 2) for n in range(8)], after=20).run()
    assert played.brake.engaged and min(played.fewest_ready.values()) == 1


def test_a_lone_replica_serves_until_its_replacement_is_proven():
    played = Crashing(deployment("web", ["old"]), after=40).run()
    assert (played.fewest_ready["web"], [each.node_name for each in played.cluster.pods_on("old")]) == (1, ["old"])


def test_the_waits_of_twenty_lone_replicas_overlap():
    apps = [deployment(f"app{n}", ["old"]) for n in range(20)]
    quick, careful = (Crashing(apps, min_ready=seconds).run() for seconds in (0, 60))
    assert not careful.cluster.pods_on("old")
    assert 0 < careful.seconds - quick.seconds <= 60


@pytest.mark.parametrize(("kind", "size", "kept"), [("ReplicaSet", 3, 1), ("StatefulSet", 5, 3)])
def test_a_workload_keeps_a_proven_pod_and_a_set_its_proven_majority(kind, size, kept):
    played = Crashing(workload("db", ["old"] * size, kind=kind)).run()
    assert (played.fewest_proven["db"], len(played.cluster.pods_on("old"))) == (kept, 0)
    assert played.seconds < size * (START_UP + 60)


def a_later_cycle(played, minutes=30):
    request = Request(policy(TAINTS), Engine(), stored=played._moves.state)
    cycle = Cycle(request, played.cluster, now := played._now + timedelta(minutes=minutes))
    cycle.moves.look_back(now)
    return cycle.moves


def crash(played, *apps):
    for each in [each for each in played.cluster.pods.values() if each.created >= NOW and app_of(each) in apps]:
        played.cluster.put(each.changed(ready=False))


def test_every_move_of_the_last_hour_is_judged_again():
    played = Crashing([workload(f"app{n}", ["old", "new"]) for n in range(5)], min_ready=0).run()
    assert not a_later_cycle(played).earlier_failures
    crash(played, "app0", "app1", "app2")
    moves = a_later_cycle(played)
    assert (len(moves.earlier_failures), len(moves.halt.workloads)) == (3, 3)
    assert not a_later_cycle(played, minutes=61).halt


def test_nothing_starts_while_a_workload_that_was_moved_is_down():
    played = Crashing(deployment("web", ["old"]), min_ready=0).run()
    crash(played, "web")
    moves = a_later_cycle(played)
    assert not moves.state.brake.engaged and moves.halt.workloads == ("default/Deployment/web",)


def test_a_lone_replica_that_was_moved_can_surge_again_within_the_hour():
    played = Crashing(deployment("web", ["old"]), min_ready=0).run()
    (new,) = (each for each in played.cluster.pods.values() if app_of(each) == "web")
    played.cluster.put(released(new, played.cluster))
    assert not a_later_cycle(played).halt


def test_a_replacement_that_is_restarted_between_two_looks_has_not_stayed_ready():
    world = World(services(1))
    (flight,) = world.start()
    flight.proof = timedelta(seconds=60)
    world.ready(flight)
    restarted = pod("any")
    restarted["status"]["containerStatuses"] = [{"restartCount": 1}]
    (model,) = cluster(restarted).pods.values()
    world.state.put(flight.replacement.changed(packed_status=model.packed_status))
    world.wait(1)
    assert flight.result is Result.FAILED


def about_to_start(state):
    """A cycle, its first move, and that move as it is stored."""
    cycle = Cycle(Request(policy(TAINTS), Engine()), state, NOW)
    cycle.take(cycle.next_round(NOW)(state, None))
    command = cycle.moves.pipeline.next(NOW)
    return cycle.moves, command, cycle.moves.begin(command, NOW)


def test_no_move_starts_on_a_claim_that_is_about_to_lapse():
    moves, command, attempt = about_to_start(services(1))
    late = NOW + CLAIM - timedelta(seconds=1)
    assert not moves.launch(command, attempt, late)
    moves.renew_claims(late)
    assert moves.launch(command, attempt, late)


def test_no_move_starts_beside_one_that_another_process_has_just_let_go_of():
    moves, command, attempt = about_to_start(state := services(1))
    theirs = replace(Attempt.on(state.pods["default/app00-1"], state, NOW, moves.timeout, "them"), claimed_until=None)
    moves.state.brake.attempts[theirs.uid] = theirs
    assert not moves.launch(command, attempt, NOW)


@pytest.mark.parametrize(("min_ready_seconds", "is_awaited"), [(0, False), (600, True)])
def test_the_replacement_of_a_dead_process_must_prove_itself_however_late_it_is_ready(min_ready_seconds, is_awaited):
    moves, command, attempt = about_to_start(state := services(1))
    state.put(replace(state.workload_of(command.pod), min_ready_seconds=min_ready_seconds))
    now = attempt.until + timedelta(seconds=90)
    new = workload("app00", ["new"])[1]
    new["metadata"] |= {"name": "new", "uid": "new", "creationTimestamp": NOW.isoformat()}
    new["status"]["conditions"] = [{"type": "Ready", "status": "True", "lastTransitionTime": now.isoformat()}]
    state.remove("Pod", command.pod.key)
    put(state, new)
    assert moves.is_awaited(attempt, now) == is_awaited
    moves.judge_unfinished(attempt, now)
    assert attempt.workload in moves.pipeline.leave_alone and attempt.uid in moves.state.brake.attempts


def test_a_pod_on_a_node_that_is_lost_is_not_the_moves_failure():
    played = Crashing(workload("web", ["old", "new"]), min_ready=0).run()
    crash(played, "web")
    played.cluster.put(replace(played.cluster.nodes["new"], ready=False))
    assert not a_later_cycle(played).earlier_failures


def test_a_surge_whose_claim_was_lost_evicts_nothing():
    played = Crashing(deployment("web", ["old"]))
    tick = played._tick

    def lose_the_claim():
        if any(flight.stage is Stage.PROVING for flight in played._pipeline.flights):
            played.brake.attempts.clear()
        tick()

    played._tick = lose_the_claim
    assert "has lapsed" in played.run().flights[0].why
    assert [each.name for each in played.cluster.pods_on("old")] == ["web-0"]
