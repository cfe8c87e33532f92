"""Each judge passes a run that is just within its rule, and fails one that is just beyond it."""

from datetime import UTC, datetime

import pytest

from lab.soak import judges, manifests
from lab.soak.judges import Write
from lab.soak.record import BUDGET, OVERFILL, Eviction, Record
from lab.soak.tally import Tally

READY = {"type": "Ready", "status": "True"}


@pytest.fixture
def tally():
    return Tally()


@pytest.fixture
def record(tally):
    record = Record(tally)
    record.take(node("n"))
    return record


def broken(tally):
    return [rule for rule, _ in tally.violations]


def node(name, pool=manifests.BATCH, **spec):
    """It has 4 CPUs, 8 GiB and, in the batch pool, room for 6 pods."""
    return manifests.node(name, pool, 0) | {"spec": spec}


def pod(name, cpu=100, memory=100, on=None, priority=0, leaving=False, **status):
    made = manifests.batch_pod(name, cpu, memory, urgent=False) | {"status": status}
    made["metadata"] |= {"uid": name, "labels": {"app": "web"}, "deletionTimestamp": "now" if leaving else None}
    made["spec"] |= {"nodeName": on, "priority": priority}
    return made


def bind(record, name, *size):
    record.take(pod(name, *size))
    record.take(pod(name, *size, on="n"))


@pytest.mark.parametrize(("size", "fitting"), [((2000, 1), 2), ((1, 2048), 4), ((1, 1), 6)])
def test_a_node_is_overfilled_by_cpu_memory_or_pods(record, tally, size, fitting):
    for number in range(fitting):
        bind(record, f"p{number}", *size)
    assert not broken(tally)
    bind(record, "extra", 1, 1)
    assert broken(tally) == [OVERFILL]


@pytest.mark.parametrize(("state", "expected"), [({"leaving": True}, [OVERFILL]), ({"phase": "Succeeded"}, [])])
def test_a_terminating_pod_holds_room_and_a_finished_one_does_not(record, tally, state, expected):
    record.take(pod("old", 4000, on="n", **state))
    bind(record, "new")
    assert broken(tally) == expected


@pytest.mark.parametrize("at_once", [False, True])
def test_a_budget_is_broken_by_any_removal(record, tally, at_once):
    spec = {"minAvailable": 2, "selector": {"matchLabels": {"app": "web"}}}
    record.take({"kind": "PodDisruptionBudget", "metadata": {"namespace": "default", "name": "web"}, "spec": spec})
    for name in "abc":
        record.take(pod(name, on="n", conditions=[READY]))
    record.take(pod("starting", on="n"))
    record.take(pod("a", on="n", leaving=True, conditions=[READY]))
    assert not broken(tally)
    record.take(pod("b", on="n", leaving=not at_once, conditions=[READY]), deleted=at_once)
    assert broken(tally) == [BUDGET]


def test_evictions_are_told_from_other_deletions(record):
    for name, reason in ("a", "EvictionByEvictionAPI"), ("b", "PreemptionByScheduler"):
        conditions = [{"type": "DisruptionTarget", "status": "True", "reason": reason}]
        record.take(pod(name, on="n", conditions=conditions))
        record.take(pod(name, on="n", conditions=conditions, leaving=True))
    assert record.evicted == {"a": Eviction("n", "default")}


@pytest.mark.parametrize(
    ("identity", "time", "allowed"),
    [
        ("a", 99, False),
        ("a", 114, True),
        ("b", 114, False),
        ("a", 116, False),  # expired, and nobody has taken over yet
        ("b", 121, True),
        ("a", 121, False),
        ("b", 126, False),  # released
        ("", 125.5, False),  # the sentinel
    ],
)
def test_a_write_needs_the_lease(record, tally, identity, time, allowed):
    for start, holder, seconds in (100, "a", 15), (120, "b", 15), (125, "", 1):
        renewed = datetime.fromtimestamp(start, UTC).isoformat()
        spec = {"holderIdentity": holder, "renewTime": renewed, "leaseDurationSeconds": seconds}
        record.take({"kind": "Lease", "metadata": {"namespace": "default", "name": "lease"}, "spec": spec})
    judges.judge_leases([Write(time, "replica", "lease", identity, "POST /")], record.terms, tally)
    assert broken(tally) == ([] if allowed else [judges.LEASE])


@pytest.mark.parametrize(
    ("limit", "place"),
    [
        ("Total", lambda n: Eviction(f"node{n}", f"space{n}")),
        ("PerNamespace", lambda n: Eviction(f"node{n}", "space")),
        ("PerNode", lambda n: Eviction("node", f"space{n}")),
    ],
)
def test_each_limit_holds_for_one_cycle(tally, limit, place):
    most = judges.LIMITS[limit]
    evicted = {f"uid{n}": place(n) for n in range(most + 1)}
    writes = [Write(0, "replica", "lease", "a", "POST /", 1, uid) for uid in (*evicted, "never evicted")]
    writes[0].cycle = 0
    assert (judges.judge_limits(writes, evicted, tally), broken(tally)) == ([1, most], [])
    writes[0].cycle = 1
    judges.judge_limits(writes, evicted, tally)
    assert broken(tally) == [judges.LIMIT]
    assert limit in tally.violations[0][1]


def test_which_pending_pods_are_schedulable(record):
    record.take(node("tainted", taints=[manifests.RETIRING]))
    record.take(node("elsewhere", manifests.SERVICE))
    for each in pod("resident", 3000, on="n"), pod("fits", 1000), pod("big", 1001), pod("preempts", 4000, priority=1):
        record.take(each)
    assert list(record.schedulable()) == ["fits", "preempts"]


def test_a_pod_may_not_wait_long_with_room_for_it(tally):
    waits = judges.Waits(tally)
    waits.look(["a"], 0)
    waits.look([], 1)
    waits.look(["a"], 2)
    waits.look(["a"], 2 + judges.LONGEST_WAIT)
    assert not broken(tally)
    waits.look(["a"], 3 + judges.LONGEST_WAIT)
    assert broken(tally) == [judges.PENDING]


def test_states_differ_in_a_changed_missing_or_extra_part():
    held, listed = {"Pod": "1", "Node": "1", "Job": "1"}, {"Pod": "2", "Node": "1", "waiting": "1"}
    assert judges.differences(held, listed) == ["Job", "Pod", "waiting"]


def test_memory_may_warm_up_and_spike_but_not_grow(tally):
    judges.judge_memory("flat", [40] * 20 + [80] * 79 + [200], tally)
    assert not broken(tally)
    judges.judge_memory("leaky", [80 + n / 10 for n in range(100)], tally)
    assert broken(tally) == [judges.MEMORY]


@pytest.mark.parametrize(("seeing", "counted", "right"), [(1, 9, True), (0, 9, False), (1, 11, False), (1, 0, False)])
def test_the_sentinel_must_see_and_may_not_invent(tally, seeing, counted, right):
    judges.judge_sentinel(seeing, counted, 10, tally)
    assert broken(tally) == ([] if right else [judges.SENTINEL])


def test_a_traceback_fails(tally):
    judges.judge_log("replica", '{"msg": "Evicted pod"}\n{"traceback": "Traceback (most recent call last)"}', tally)
    assert broken(tally) == [judges.ALIVE]


def test_a_quiet_run_fails(tally):
    tally.count("bindings")
    tally.count("evictions", 0)
    judges.judge_activity(["bindings", "evictions"], tally)
    assert tally.violations == [(judges.BUSY, "there were no evictions")]
