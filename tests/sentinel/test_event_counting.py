from dataclasses import replace

from tests.sentinel.scrapes import Audits, check, minutes, reading
from trimtab.sentinel.observations import ClusterView, EvictionEvent


def event(name, minute, **fields):
    return EvictionEvent(name, f"shop/{name}", minutes(minute), "S", **fields)


def test_each_event_counts_once_even_if_it_is_written_late():
    audits, events = Audits(), [event("old", -30), event("new", 19.9)]
    assert audits.at(20, cluster=ClusterView(events)).pods_evicted == 2
    events += [event("late", 19.8), event("next", 30), event("limit", 30, outcome="refusals")]
    manifest = audits.at(40, cluster=ClusterView(events))
    assert (manifest.pods_evicted, manifest.limit_refusals, manifest.strategy_runs) == (2, 1, None)
    assert audits.at(60, cluster=ClusterView(events)).pods_evicted == 0


def test_an_event_that_repeats_counts_its_repeats():
    audits, failure = Audits(), event("stuck", 0, outcome="errors", first_time=minutes(0))
    repeats = [failure, *(replace(failure, count=c, time=minutes(m)) for c, m in [(4, 25), (4, 25), (6, 70)])]
    found = [audits.at(20 * n, cluster=ClusterView([each])).eviction_errors for n, each in enumerate(repeats, start=1)]
    assert found == [1, 3, 0, 2]


def test_pauses_tell_cycles_apart():
    events = [event(f"a{n}", n / 100) for n in range(26)] + [event(f"b{n}", 5) for n in range(25)]
    manifest = Audits().at(10, cluster=ClusterView(events))
    assert (check(manifest, "burst").value, check(manifest, "velocity").value) == (26, 51)


def test_events_are_not_added_to_metrics_nor_stand_in_for_them():
    cluster = ClusterView([event("a", 0)])
    assert Audits().at(1, reading(1), cluster=cluster).pods_evicted == 1
    assert Audits().at(1, failures=["down"], cluster=cluster).pods_evicted is None


def test_a_storm_of_events_across_two_audits_is_reported_once():
    audits = Audits(max_evictions=99)
    first, second = ([event(f"{minute}-{n}", minute) for n in range(40)] for minute in (18, 22))
    assert audits.at(20, cluster=ClusterView(first)).status == "NOMINAL"
    found = [check(audits.at(minute, cluster=ClusterView(first + second)), "velocity") for minute in (40, 60)]
    assert [each.value for each in found] == [80, 0]
