"""How a surge ends when it does not end well."""

from copy import deepcopy
from datetime import timedelta

from msgspec.structs import replace

from tests.descheduling.interception.desk import START, Desk
from tests.descheduling.interception.test_judge import at_least, web
from tests.descheduling.plans import deployment
from trimtab.descheduling.cycle.attempts import Moved
from trimtab.descheduling.cycle.ledger import MOST_BACK_OFFS, MOST_CASES, Ledger
from trimtab.descheduling.cycle.state import State
from trimtab.descheduling.interception.upkeep import give_up
from trimtab.live.state.store import ConfigMap, encoded


def surging(*more):
    desk = Desk(web(1), *more)
    desk.ask("web-0")
    desk.wait()
    return desk


def test_without_a_replacement_the_pod_is_given_back_and_its_workload_backed_off():
    desk = surging()
    assert (desk.wait(299).give_back, desk.ask("web-0")) == ([], "surging")
    assert len(desk.wait(1).give_back) == 1
    verdict = desk.verdict("web-0")
    assert (verdict.outcome, verdict.seconds, desk.wait().release) == ("timed_out", 300, [])
    desk.wait(60)
    assert "cannot surge: web-0 got no replacement when it last surged; backing off" in desk.verdict("web-0").why
    assert (desk.brake.failures, desk.brake.recent) == ({}, {})


def test_a_drain_that_hangs_on_a_budget_gets_another_surge_after_the_back_off():
    desk, surges = surging(at_least("web", 1)), []
    for seconds in range(20, 2200, 20):
        desk.ask("web-0")
        surges += [seconds] * len(desk.wait(20).release)
    assert surges == [2120]


def test_a_stale_view_blames_no_workload():
    desk = surging()
    assert (len(desk.wait(300, is_fresh=False).give_back), desk.ledger.backoff.workloads) == (1, {})


def test_if_the_evictor_does_not_come_back_the_pod_is_given_back_and_protected_anew():
    desk = surging()
    desk.replace("web-0")
    released = desk.pod("web-0")
    assert (len(desk.wait(300).give_back), desk.ledger.backoff.workloads) == (1, {})
    assert desk.judge().decide(released).outcome == "waiting"  # to a replica whose view is behind
    desk.remove("web-0-new")
    assert desk.ask("web-0") == "surging"
    desk.replace("web-0")
    assert desk.judge().decide(released).outcome == "surging"


def test_a_pod_whose_eviction_was_just_allowed_is_not_given_back():
    desk = surging()
    desk.replace("web-0")
    desk.wait(298)
    assert (desk.ask("web-0"), desk.wait(3).give_back) == ("replaced", [])
    assert desk.ask("web-0") == "waiting"  # something else refuses it, and that must not put the end off for ever
    assert len(desk.wait(8).give_back) == 1


def test_a_surge_that_was_stored_and_not_begun_is_begun_by_any_replica():
    desk = Desk(web(1))
    desk.ask("web-0")
    assert len(desk.wait(60).release) == 1


def test_a_pod_that_cannot_be_released_is_let_through():
    desk = Desk(web(1))
    desk.ask("web-0")
    give_up(desk.judge(), desk.pod("web-0").uid)
    assert (desk.wait().release, desk.ask("web-0", "web-0")) == ([], "timed_out timed_out")


def test_a_released_pod_is_given_back_if_the_ledger_is_lost():
    desk = surging()
    desk.brake.intercepted = Ledger()
    assert len(desk.wait(1).give_back) == 1


def test_an_allowed_eviction_that_never_happens_is_forgotten():
    desk = Desk(web(2))
    desk.ask("web-0")
    desk.wait(31)
    assert desk.ask("web-1") == "spared"
    assert list(desk.ledger.claims) == [desk.pod("web-1").uid]


def test_the_fullest_ledger_fits_beside_the_deschedulers_fullest_state():
    apps = [f"payments-gateway-{n:03}" for n in range(200)]
    desk = Desk(*(deployment(app, ["a"] * 2) for app in apps))
    assert desk.ask(*(f"{app}-0" for app in apps)) == " ".join(["spared"] * 200)
    (claim, *_), (case, *_), state = desk.ledger.claims.values(), desk.ledger.cases.values(), State(brake=desk.brake)
    assert 100 <= len(desk.ledger.claims) < 200
    desk.ledger.cases = {f"{n:036}": case for n in range(MOST_CASES)}
    for n in range(800):
        state.brake.recent[f"{n:036}"] = replace(Moved.of(claim, desk.pod(f"{apps[0]}-1")), uid=f"{n:036}")
    for n in range(MOST_BACK_OFFS + 5):
        desk.ledger.backoff.add(f"{claim.workload}{n}", "x" * 200, START + timedelta(seconds=n), MOST_BACK_OFFS)
    (entry, *_) = desk.ledger.backoff.workloads.values()
    state.backoff.workloads = {f"{claim.workload}{n}": entry for n in range(5000)}
    state.backoff.add(claim.workload, "one more", START)
    data = encoded(deepcopy(state))
    assert sum(map(len, data.values())) < 1 << 20
    assert ConfigMap(data=data).state() == state
