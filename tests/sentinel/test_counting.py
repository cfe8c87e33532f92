import random
from datetime import timedelta

from tests.sentinel.scrapes import START, Audits, check, minutes, read, reading
from trimtab.sentinel.state import dump_state


def test_a_first_audit_gives_totals_and_says_so():
    manifest = Audits().at(10, reading(7, 2))
    assert (manifest.pods_evicted, manifest.strategy_runs, manifest.counted_since) == (7, 2, START)
    assert "first audit" in manifest.summary() and "totals since it started" in manifest.notes[0]


def test_a_restart_is_seen_even_when_the_counters_have_passed_their_old_values():
    audits = Audits()
    audits.at(10, reading(5, 1))
    manifest = audits.at(30, reading(8, 2, started=minutes(15)))
    assert (manifest.pods_evicted, manifest.strategy_runs) == (8, 2)
    assert "restarted" in manifest.notes[0]


def test_a_start_time_that_wobbles_is_no_restart():
    audits = Audits()
    audits.at(10, reading(5))
    assert audits.at(30, reading(6, started=START + timedelta(seconds=1))).pods_evicted == 1


def test_without_a_start_time_one_falling_series_shows_the_restart():
    def scrape(**nodes):
        series = 'descheduler_pods_evicted{{node="{}",result="success",strategy="S"}} {}\n'
        return read("".join(series.format(*node) for node in nodes.items()))

    audits = Audits()
    counts = [audits.at(n, s).pods_evicted for n, s in enumerate([scrape(a=9), scrape(a=9, b=2), scrape(a=1, b=20)])]
    assert counts == [9, 2, 21]
    assert audits.at(4, scrape(a=10, b=20)).pods_evicted == 9


def test_one_process_behind_two_addresses_counts_once_and_two_processes_twice():
    assert Audits().at(1, reading(5), reading(5, address="b")).pods_evicted == 5
    assert Audits().at(1, reading(5), reading(5, address="b", started=minutes(-1))).pods_evicted == 10


def test_a_service_that_shows_replicas_in_turn_loses_and_repeats_nothing():
    audits, other = Audits(), minutes(-5)
    turns = [reading(5), reading(0, None, started=other), reading(3, started=other), reading(9, 2)]
    assert [audits.at(20 * n + 1, turn).pods_evicted for n, turn in enumerate(turns)] == [5, None, 3, 4]


def test_one_replica_down_makes_the_audit_unknown_and_the_next_catches_up():
    audits = Audits()
    audits.at(1, reading(5))
    before = dump_state(audits.state)
    assert audits.at(21, reading(9, 2), failures=["b: HTTP 503"]).status == "UNKNOWN"
    assert dump_state(audits.state) == before
    assert audits.at(41, reading(11, 3)).pods_evicted == 6


def test_scrapes_between_audits_tell_cycles_apart_and_outlast_a_restart():
    audits = Audits()
    audits.at(1, reading(0, 1))
    for minute, (evicted, cycles) in enumerate([(1, 2), (31, 3), (32, 4)], start=2):
        audits.scrape_at(minute, reading(evicted, cycles))
    manifest = audits.at(21, reading(2, 1, started=minutes(10)))
    assert (manifest.pods_evicted, manifest.strategy_runs) == (34, 4)
    assert check(manifest, "burst").detail.startswith("30 evictions in one cycle")


def test_audits_add_up_to_all_evictions_through_restarts_and_outages_and_the_state_stays_small():
    chance, audits = random.Random(5), Audits()
    started, evicted, cycles, happened, reported = START, 0, 0, 0, 0
    for minute in range(20, 6001, 20):
        new = chance.randrange(9)
        evicted, cycles, happened = evicted + new, cycles + 1, happened + new
        outage = ["down"] if chance.random() < 0.2 and minute < 6000 else []
        reported += audits.at(minute, reading(evicted, cycles, started=started), failures=outage).pods_evicted or 0
        if not outage and chance.random() < 0.2:
            started, evicted, cycles = minutes(minute + 1), 0, 0
    assert reported == happened
    assert len(dump_state(audits.state)) < 3000


def test_a_counter_that_steps_back_under_one_start_time_is_not_recounted():
    audits = Audits()
    audits.at(600, reading(5003, 300))
    lagging = audits.at(620, reading(5000, 299))
    assert (lagging.status, lagging.pods_evicted, lagging.strategy_runs) == ("NOMINAL", 0, 0)
    assert "stepped back" in lagging.notes[0]
    assert audits.at(640, reading(5005, 302)).pods_evicted == 2


def test_a_replica_that_lags_behind_a_restart_or_lacks_the_start_time_invents_nothing():
    audits, second = Audits(), minutes(605)
    audits.at(600, reading(5003, 300))
    turns = [
        reading(4, 1, started=second),
        reading(5000, 299),
        reading(6, 2, started=None),
        reading(7, 3, started=second),
    ]
    assert [audits.at(610 + n, turn).pods_evicted for n, turn in enumerate(turns)] == [4, 0, 2, 1]


def test_two_processes_that_started_in_one_instant_stay_two():
    audits = Audits()
    audits.at(1, reading(9))
    assert audits.at(2, reading(9), reading(4, address="b")).pods_evicted == 4
