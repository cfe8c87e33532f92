import pytest

from tests.analysis.drain.test_routine_drains import PENDING, check, storage, stuck
from tests.descheduling.plans import deployment
from trimtab.analysis.drain.progress import PROGRESS, Stage, annotation, unfinished
from trimtab.objects.node import ZONE
from trimtab.testing import cluster, node, pod

OLD = "abcd"
POOL = [*(node(name) for name in OLD), *deployment("web", list(OLD) * 2, cpu="1500m")]


@pytest.mark.parametrize(
    ("batch", "spare", "lacking"), [(1, 1, 0), (2, 2, 0), (1, 0, 1), (2, 1, 1), (3, 0, 3), (9, 1, 3)]
)
def test_a_pool_needs_room_for_one_batch(batch, spare, lacking):
    answer = check(POOL, [node(f"spare-{n}") for n in range(spare)], nodes=OLD, batch=batch)
    assert (answer.safe, len(answer.spare)) == (not lacking, lacking)
    assert sorted(name for each in answer.batches for name in each) == list(OLD)
    assert len(answer.batches[0]) == min(batch, 4)
    assert len({move.pod for move in answer.moves}) == len(answer.moves) == (0 if lacking else 8)
    assert not {move.to for move in answer.moves} & set(OLD) and len(answer.order) == (0 if lacking else 4)


def zonal(spare):
    nodes = [node(name, zone=name[0]) for name in ("x1", "x2", "y1", "y2", *spare)]
    apps = (deployment(zone, [f"{zone}1", f"{zone}2"], cpu=3, nodeSelector={ZONE: zone}) for zone in "xy")
    return check(nodes, *apps, nodes=("x1", "x2", "y1", "y2"), batch=1)


def test_each_zone_that_holds_its_pods_needs_its_own_spare_node():
    answer = zonal(["y-spare"])
    assert (answer.order, answer.spare, set(stuck(answer))) == (("y1", "y2"), ("x1",), {"x-0", "x-1"})
    assert zonal(["x-spare", "y-spare"]).safe


def test_a_node_that_no_room_would_free_is_passed_over():
    answer = check(POOL, node("n1"), node("n2"), pod("bare", on="a"), nodes=OLD, batch=2)
    assert (stuck(answer), sorted(answer.order), answer.spare) == ({"bare": "no owner"}, ["b", "c", "d"], ())


def test_no_spare_node_is_advised_that_would_not_help():
    picky = deployment("picky", ["a"], nodeSelector={"label": "that no node has"})
    answer = check(POOL, picky, node("n"), nodes=OLD, batch=1)
    assert (set(stuck(answer)), len(answer.order), answer.spare) == ({"picky-0"}, 3, ())


def test_a_node_comes_back_for_the_pods_that_are_tied_to_it():
    answer = check([node(name) for name in "abc"], storage(*"abc"), nodes="abc", batch=2, consent=PENDING)
    assert (answer.safe, [len(each) for each in answer.batches]) == (True, [1, 1, 1])


def test_a_run_that_goes_on_counts_on_the_replacement_that_has_not_come_yet():
    answer = check(POOL, nodes=OLD, batch=1, resumed=True)
    assert (answer.safe, len(answer.spare), len(answer.order)) == (True, 1, 4)


@pytest.mark.parametrize(
    ("nodes", "left"),
    [
        ({}, None),
        ({"a": (Stage.LISTED, True)}, None),
        ({"a": (Stage.CORDONED, True), "b": (Stage.LISTED, False)}, ("a", "b")),
        ({"a": (Stage.DONE, True), "b": (Stage.EMPTIED, True)}, ("b",)),
        ({"a": (Stage.EMPTIED, False), "b": (Stage.CORDONED, True)}, ("b",)),
        ({"a": (Stage.CORDONED, False)}, None),
        ({"a": (Stage.DONE, False)}, ()),
    ],
)
def test_the_nodes_tell_what_an_interrupted_run_has_left(nodes, left):
    manifests = [node(name, unschedulable=is_cordoned) for name, (_, is_cordoned) in nodes.items()]
    for manifest, (stage, _) in zip(manifests, nodes.values(), strict=True):
        manifest["metadata"]["annotations"] = {PROGRESS: annotation("ours", stage)}
    state = cluster(manifests, node("replacement"))
    assert (unfinished("ours", state), unfinished("another", state)) == (left, None)
