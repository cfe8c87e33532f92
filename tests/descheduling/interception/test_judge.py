"""The decision table."""

from copy import deepcopy
from datetime import timedelta
from random import Random

import pytest

from tests.descheduling.harm.test_autoscaling import autoscaler
from tests.descheduling.interception.desk import START, Desk, service
from tests.descheduling.plans import deployment, unready
from trimtab.descheduling.cycle.attempts import Attempt
from trimtab.descheduling.cycle.brake import Pause
from trimtab.descheduling.cycle.ledger import MOST_CASES
from trimtab.descheduling.interception.judge import costs_nothing
from trimtab.descheduling.release import SURPLUS
from trimtab.objects.meta import FrozenMap
from trimtab.testing import budget, node, pod, workload

RECREATE = {"type": "Recreate"}


def web(replicas, **fields):
    return deployment("web", ["a"] * replicas, **fields)


def db(replicas, name="db", **fields):
    return workload(name, ["a"] * replicas, kind="StatefulSet", **fields)


def at_least(app, number, allowed=0):
    spec = {"minAvailable": number, "selector": {"matchLabels": {"app": app}}}
    return budget(app, allowed=allowed) | {"spec": spec}


def names(app, count):
    return [f"{app}-{n}" for n in range(count)]


def test_what_costs_no_service_is_not_judged():
    down = node("down") | {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
    agent = workload("agent", ["a"], kind="DaemonSet")[1]
    desk = Desk(down, agent, unready(pod("sick", on="a")), pod("lost", on="down"), pod("well", on="a"))
    assert [each.name for each in desk.cluster.pods.values() if not costs_nothing(each, desk.cluster)] == ["well"]


@pytest.mark.parametrize(
    ("objects", "outcomes"),
    [
        (web(1), "surging"),
        (web(2), "spared surging"),
        (web(3), "spared surging waiting"),
        ([*web(2), at_least("web", 2)], "surging waiting"),
        ([*web(2, strategy=RECREATE), at_least("web", 2)], "spared waiting"),
        (web(1, strategy=RECREATE), "unprotected"),
        (web(1, annotations={"trimtab.io/surge": "false"}), "unprotected"),
        (web(2, annotations={"trimtab.io/surge": "false"}), "spared waiting"),
        (db(1, "web"), "unprotected"),
        (db(2, "web"), "spared waiting"),
        (db(3, "web"), "spared waiting waiting"),
        (db(4, "web"), "spared waiting waiting waiting"),
        (workload("web", ["a"] * 2, kind="Job"), "spared unprotected"),
        ([*workload("web", ["a"] * 2, kind="Job"), service("web", app="web")], "spared waiting"),
    ],
)
def test_every_pod_of_a_workload_is_asked_for_at_once(objects, outcomes):
    assert Desk(objects).ask(*names("web", len(outcomes.split()))) == outcomes


@pytest.mark.parametrize(("unavailable", "spared"), [(None, 5), (1, 5), (8, 8), ("75%", 7), ("100%", 9)])
def test_half_may_go_or_as_many_as_max_unavailable_says_but_never_the_last(unavailable, spared):
    desk, outcomes = Desk(web(10, strategy={"rollingUpdate": {"maxUnavailable": unavailable}})), []
    for name in names("web", 10):
        desk.now += timedelta(seconds=2.5)
        outcomes.append(desk.ask(name))
    assert outcomes == ["spared"] * spared + ["surging"] + ["waiting"] * (9 - spared)


def test_a_lone_pod_goes_once_its_replacement_is_available():
    objects = web(1)
    objects[1]["spec"]["minReadySeconds"] = 20
    objects[2]["status"]["conditions"][0]["lastTransitionTime"] = START.isoformat()
    desk = Desk(objects)
    assert desk.ask("web-0", "web-0") == "surging surging"
    assert len(desk.wait().release) == 1
    desk.replace("web-0", ready=False)
    assert (desk.ask("web-0"), desk.wait(5).unmark) == ("surging", [])
    desk.replace("web-0")
    assert (desk.ask("web-0"), desk.wait(5).unmark) == ("surging", [])
    assert desk.wait(10).unmark == [desk.pod("web-0")]
    first, again = desk.verdict("web-0"), desk.verdict("web-0")
    assert (first.outcome, first.seconds, first.is_repeat, again.is_repeat) == ("replaced", 20, False, True)
    assert desk.ask("web-0-new") == "waiting"
    desk.remove("web-0")
    desk.wait(31)
    assert (desk.ledger.claims, list(desk.ledger.cases)) == ({}, [desk.pod("web-0-new").uid])


def test_a_replacement_that_is_about_to_be_deleted_is_not_counted_on():
    desk = Desk(web(1))
    desk.replace("web-0", annotations=FrozenMap({SURPLUS: "{}"}))
    assert desk.ask("web-0") == "surging"


def test_a_set_goes_one_at_a_time():
    desk = Desk(db(3))
    assert desk.ask("db-0", "db-1") == "spared waiting"
    desk.remove("db-0")
    desk.wait(60)
    assert desk.verdict("db-1").why.startswith("waiting for 1 more of its workload's 3 pods to be Ready, since its")
    desk.replace("db-0")
    assert desk.ask("db-1", "db-2") == "spared waiting"


def test_lone_pods_behind_one_service_go_one_at_a_time():
    desk = Desk(*(db(1, name, labels={"tier": "db"}) for name in "xy"), service("db", tier="db"))
    assert desk.ask("x-0", "y-0") == "unprotected waiting"
    desk.remove("x-0")
    desk.wait(60)
    assert desk.verdict("y-0").why.startswith("waiting for default/x-0 to be back")
    desk.replace("x-0")
    assert desk.ask("y-0") == "unprotected"


def test_the_last_endpoint_of_a_service_is_not_spared_however_large_its_workload():
    objects = [*web(10), service("leaders", role="leader")]
    for each in objects[2:4]:
        each["metadata"]["labels"]["role"] = "leader"
    desk = Desk(objects)
    assert desk.judge().at_once(desk.pod("web-0")) is None
    assert desk.ask("web-0", "web-1") == "spared waiting"


@pytest.mark.parametrize(("every", "refusals"), [(5, 60), (10, 30), (120, 15)])
def test_nothing_is_held_beyond_the_timeout_though_its_evictor_seldom_asks(every, refusals):
    objects = db(3)
    unready(objects[3])
    desk = Desk(objects)
    for _ in range(refusals):
        assert desk.ask("db-0") == "waiting"
        desk.wait(every)
    assert desk.ask("db-0", "db-0", "db-1") == "timed_out timed_out waiting"


def test_the_time_between_an_interrupted_drain_and_the_next_is_not_time_held():
    desk = Desk(db(3))
    for _ in range(3):
        assert desk.ask("db-0", "db-1", "db-2") == "spared waiting waiting"
        desk.wait(10)
    desk.wait(280)
    assert desk.ask("db-1", "db-2") == "spared waiting"


def test_a_surge_that_would_raise_the_replicas_is_made_only_if_waiting_cannot_help():
    assert Desk(web(3), autoscaler(current=62)).ask("web-0", "web-1") == "spared waiting"
    assert Desk(web(3), autoscaler(current=62), at_least("web", 3)).ask("web-0") == "surging"
    assert Desk(web(1), autoscaler(current=62)).ask("web-0") == "surging"


def test_the_switch_lets_everything_through_and_a_plain_pause_does_not():
    desk = Desk(web(1), deployment("api", ["a"]))
    desk.brake.paused, desk.brake.engaged = Pause(""), True
    assert desk.ask("web-0") == "surging"
    desk.wait()
    desk.brake.interceptor_paused = Pause("")
    assert desk.ask("web-0", "api-0") == "paused paused"
    assert [each.name for each in desk.wait().give_back] == ["web-0"]


def test_the_claims_of_trimtabs_own_moves_are_honoured():
    desk = Desk(web(2))
    desk.brake.begin(Attempt.on(desk.pod("web-0"), desk.cluster, desk.now, timedelta(minutes=5), "drain"), desk.now)
    assert desk.verdict("web-1").why == "waiting for trimtab's move of default/web-0 to end"
    desk.wait(21)
    assert desk.ask("web-1") == "spared"


def test_its_claims_are_honoured_and_never_judged_as_moves():
    desk = Desk(web(2))
    desk.ask("web-0")
    desk.wait(15)
    desk.wait(14)
    move = Attempt.on(desk.pod("web-1"), desk.cluster, desk.now, timedelta(minutes=5), "drain")
    desk.brake.begin(move, desk.now)
    assert (desk.brake.rival(move, desk.now).pod, desk.brake.attempts) == ("default/web-0", {})
    assert desk.brake.rival(move, desk.now + timedelta(seconds=21)) is None


def test_a_pod_that_another_trimtab_has_released_waits_for_its_replacement():
    desk = Desk(web(1))
    desk.release("web-0", "drain", START + timedelta(hours=1))
    assert (desk.ask("web-0"), desk.wait(5).give_back) == ("surging", [])
    desk.replace("web-0")
    assert desk.ask("web-0") == "replaced"
    assert desk.ledger.is_leaving(desk.pod("web-0").uid, desk.now)


def test_surges_are_bounded():
    desk = Desk(*(deployment(name, ["a"]) for name in "xyz"), most_surges=2)
    assert desk.ask("x-0", "y-0", "z-0") == "surging surging waiting"
    desk.remove("x-0")
    assert desk.ask("z-0") == "surging"


def test_a_full_ledger_fails_open():
    desk = Desk(db(1), web(1))
    desk.ask("db-0")
    desk.ledger.cases = dict.fromkeys(map(str, range(MOST_CASES)), *desk.ledger.cases.values())
    assert desk.ask("web-0") == "overloaded"


@pytest.mark.parametrize(("size", "from_memory"), [(1, 0), (3, 0), (4, 1), (10, 2), (40, 10)])
def test_what_one_replica_may_spend_from_memory(size, from_memory):
    desk, unstored = Desk(web(size)), {}
    for name in names("web", size):
        if quick := desk.judge(unstored).at_once(desk.pod(name)):
            unstored[desk.pod(name).uid] = quick[1]
    assert len(unstored) == from_memory


def test_the_reserve_is_spent_only_once_the_others_have_had_time_to_store_theirs():
    desk = Desk(web(4))
    assert desk.ask("web-0", "web-1") == "spared counting"
    desk.wait(2.2)
    assert desk.ask("web-1") == "counting"
    desk.wait(0.4)
    assert desk.ask("web-1", "web-2") == "spared surging"


@pytest.mark.parametrize("seed", range(60))
def test_replicas_that_answer_at_once_never_overspend(seed):
    """None sees a pod leave. Each knows the ledger as it last stored it, and stores within half a second."""
    random = Random(seed)
    size, count = random.randint(2, 24), random.choice([2, 3])
    desk, allowed = Desk(web(size), replicas=count), set()
    seen, unstored, stored_at = (
        [deepcopy(desk.brake) for _ in range(count)],
        [{} for _ in range(count)],
        [START] * count,
    )

    def store(replica, pod=None):
        desk.ledger.cases |= unstored[replica]
        verdict = pod and desk.judge().decide(pod)
        seen[replica], unstored[replica], stored_at[replica] = deepcopy(desk.brake), {}, desk.now
        return verdict

    for name in random.choices(names("web", size), k=2 * size):
        desk.now += timedelta(seconds=random.choice([0, 0, 0, 0.1, 1]))
        for each in (each for each in range(count) if desk.now > stored_at[each] + timedelta(seconds=0.5)):
            store(each)
        replica, asked = random.randrange(count), desk.pod(name)
        if quick := desk.judge(unstored[replica], seen[replica]).at_once(asked):
            unstored[replica][asked.uid] = quick[1]
        if quick or store(replica, asked).allows:
            allowed.add(name)
    assert 1 <= len(allowed) <= size // 2
