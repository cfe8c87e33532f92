import math

from hypothesis import given
from hypothesis import strategies as st

from trimtab import testing
from trimtab.scheduling.queue import Place, Queue
from trimtab.scheduling.queue_hints import Change

PODS = testing.cluster(testing.pod(name) for name in "abcd").pods
ROOM = frozenset({Change.ROOM_FREED})


def queue_of(**priorities):
    queue = Queue(initial_backoff=1, longest_backoff=10, longest_parked=300)
    for name, priority in priorities.items():
        queue.add(PODS[f"default/{name}"], (-priority,))
    return queue


def drained(queue, now):
    return "".join(entry.pod.name for entry in iter(lambda: queue.take(now), None))


def test_higher_priority_goes_first_and_equals_in_order_of_arrival():
    assert drained(queue_of(c=0, b=5, a=0, d=5), 0) == "bdca"


def test_an_update_keeps_a_pods_turn_unless_its_order_changes():
    queue = queue_of(a=0, b=0, c=0)
    queue.add(PODS["default/a"], (0,))
    queue.add(PODS["default/c"], (-1,))
    assert drained(queue, 0) == "cab"


def test_a_gated_pod_waits_until_it_is_added():
    queue = queue_of(a=0)
    queue.gate(PODS["default/a"])
    assert (drained(queue, 1000), queue.sizes[Place.GATED], queue.next_due()) == ("", 1, math.inf)
    queue.add(PODS["default/a"], (0,))
    assert drained(queue, 0) == "a"


def test_back_off_doubles_up_to_its_limit():
    queue, now, waits = queue_of(a=0), 0, []
    for _ in range(6):
        queue.back_off(queue.take(now), now)
        waits.append(queue.next_due() - now)
        now = queue.next_due()
        assert queue.take(now - 0.01) is None
    assert waits == [1, 2, 4, 8, 10, 10]


def test_a_change_wakes_only_the_pods_that_await_it_and_after_their_back_off():
    queue = queue_of(a=0, b=0)
    queue.park(queue.take(0), ROOM, 0)
    queue.park(queue.take(0), frozenset({Change.STORAGE}), 0)
    assert not queue.notify(Change.NODE_LABELS)
    assert queue.notify(Change.ROOM_FREED)
    assert (drained(queue, 0.5), drained(queue, 1), drained(queue, 299), drained(queue, 300)) == ("", "a", "", "b")


def test_a_change_or_an_edit_during_the_attempt_is_not_missed():
    for happen in (lambda queue: queue.notify(Change.ROOM_FREED), lambda queue: queue.wake("default/a")):
        queue = queue_of(a=0)
        entry = queue.take(0)
        happen(queue)
        queue.park(entry, ROOM, 0)
        assert drained(queue, 1) == "a"
        queue.park(entry, ROOM, 1)
        assert entry.place is Place.PARKED


def test_a_pod_for_which_room_was_made_skips_its_back_off():
    queue = queue_of(a=0)
    queue.back_off(queue.take(0), 0)
    queue.activate("default/a")
    assert (drained(queue, 0), drained(queue, 100)) == ("a", "")


def test_the_end_of_an_old_attempt_leaves_a_new_pod_of_that_name_alone():
    queue = queue_of(a=0)
    old = queue.take(0)
    queue.remove("default/a")
    queue.add(PODS["default/a"], (0,))
    queue.park(old, ROOM, 0)
    assert (queue.take(0).attempts, drained(queue, 1000)) == (1, "")


STEPS = ("add", "gate", "remove", "take", "park", "back_off", "notify", "wake", "activate")


@given(st.lists(st.tuples(st.sampled_from(STEPS), st.sampled_from(sorted(PODS))), max_size=60))
def test_no_pod_is_lost_or_taken_twice(steps):
    queue, known, gated, taken = Queue(), set(), set(), {}
    for now, (step, key) in enumerate(steps):
        if step == "add":
            queue.add(PODS[key], (0,))
            known, gated = known | {key}, gated - {key}
        elif step == "gate":
            queue.gate(PODS[key])
            known, gated = known | {key}, gated | ({key} - taken.keys())
        elif step == "remove":
            queue.remove(key)
            known, gated = known - {key}, gated - {key}
            taken.pop(key, None)
        elif step == "take" and (entry := queue.take(now)):
            assert entry.pod.key in known - gated - taken.keys()
            taken[entry.pod.key] = entry
        elif step == "park" and key in taken:
            queue.park(taken.pop(key), ROOM, now)
        elif step == "back_off" and key in taken:
            queue.back_off(taken.pop(key), now)
        elif step == "notify":
            queue.notify(Change.ROOM_FREED)
        elif step in ("wake", "activate"):
            getattr(queue, step)(key)
    assert sum(size for place, size in queue.sizes.items() if place is not Place.GONE) == len(known)
    assert sorted(drained(queue, 10_000)) == sorted(PODS[key].name for key in known - gated - taken.keys())
