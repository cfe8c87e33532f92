"""Plans count devices through the engine: a pod's are free once it is gone, and its replacement takes its own."""

import pytest

from tests.descheduling.plans import RESTART, TAINTS, moves, packing_engine, plan, retiring, skips
from tests.scheduling.devices.manifests import (
    FROM_TEMPLATE,
    OWN,
    allocated,
    ask,
    claim,
    device_class,
    gpus,
    holder,
    replicas,
    taken,
    template,
    using,
)
from trimtab.descheduling.plan import Code, Confidence
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.versions import Version
from trimtab.testing import cluster, node, pod, workload

KNOWN = [device_class(), template()]


def test_moves_stop_when_the_free_devices_run_out():
    nodes = retiring("old"), gpus("old", 2), node("new"), gpus("new", 1), node("plain", cpu=64)
    state = cluster(KNOWN, nodes, replicas("web", ("old", 0), ("old", 1)))
    made = plan(state, TAINTS)
    assert (moves(made), skips(made)) == ([("web-0", "new")], {"web-1": Code.NO_FIT})
    assert made.moves[0].confidence is Confidence.EXACT
    assert taken(state) == ["old/gpu-0", "old/gpu-1"]


def test_the_replacement_asks_for_what_the_template_says_today():
    nodes = (
        retiring("old"),
        gpus("old", 1),
        node("x", cpu=64),
        gpus("x", 1, model="x"),
        node("y"),
        gpus("y", 1, model="y"),
    )
    state = cluster(
        device_class(),
        template("gpu", ask(f'{OWN}.?model == optional.of("y")')),
        nodes,
        replicas("web", ("old", 0), cpu=1),
    )
    assert moves(plan(state, TAINTS)) == [("web-0", "y")]


def test_the_old_pods_device_is_not_free_while_it_terminates():
    nodes = node("home", cpu=64), gpus("home", 1), node("other"), gpus("other", 1)
    (move,) = plan(cluster(KNOWN, nodes, replicas("web", ("home", 0), cpu=1), replicas("db")), RESTART).moves
    assert (move.to, move.among) == ("other", {"home", "other"})


def test_a_waiting_pod_gets_the_freed_device_first():
    pods = replicas("web", ("a", 0)), pod("new", resourceClaims=FROM_TEMPLATE)
    state = cluster(KNOWN, node("a"), node("b"), gpus("a", 1), pods)
    assert skips(plan(state, RESTART)) == {"web-0": Code.NO_FIT}


def test_a_claim_that_another_pod_shares_keeps_the_replacement_from_other_nodes():
    shared = allocated(claim("c"), "old", 0, users=["web-0", "other"])
    pods = workload("web", ["old"], **using("c")), pod("other", on="old", **using("c"))
    state = cluster(KNOWN, retiring("old"), gpus("old", 1), node("new"), gpus("new", 1), shared, pods)
    assert skips(plan(state, TAINTS))["web-0"] == Code.NO_FIT


@pytest.mark.parametrize("steer", [False, True])
def test_a_statefulsets_replacement_may_still_find_its_claim_on_the_old_node(steer):
    label = {"pool": "wanted"}
    prefer = {"weight": 100, "preference": {"matchExpressions": [{"key": "pool", "operator": "Exists"}]}}
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [prefer]}}
    pods = workload("db", ["old"], kind="StatefulSet", affinity=affinity, **using("c"))
    nodes = node("old"), gpus("old", 1), node("new", labels=label), gpus("new", 1)
    state = cluster(KNOWN, nodes, pods, allocated(claim("c"), "old", 0, users=["db-0"]))
    args = {"nodeAffinityType": ["preferredDuringSchedulingIgnoredDuringExecution"]}
    made = plan(state, {"RemovePodsViolatingNodeAffinity": args}, steer=steer)
    assert (moves(made), made.skipped[0].detail[:28]) == ([], "while the old pod terminates")


def test_a_pod_with_claims_is_never_left_pending_for_a_new_node():
    state = cluster(KNOWN, retiring("old"), gpus("old", 1), node("new"), replicas("web", ("old", 0)))
    plain = cluster(retiring("old"), node("new", cpu=1), workload("web", ["old"], cpu=2))
    pending = {"DefaultEvictor": {"nodeFit": False}, **TAINTS}
    assert moves(plan(plain, pending, allow_pending=True)) == [("web-0", None)]
    assert skips(plan(state, pending, allow_pending=True)) == {"web-0": Code.NO_FIT}


def test_without_the_kinds_the_pod_is_unverified():
    pods = [each for each in replicas("web", ("old", 0)) if each["kind"] != "ResourceClaim"]
    assert skips(plan(cluster(retiring("old"), node("new"), pods), TAINTS)) == {"web-0": Code.UNVERIFIED}


def fragmented(count):
    """Nodes of eight GPUs with one free, but for the last, which has three."""
    for number in range(count):
        name, used = f"n{number:03}", 5 if number == count - 1 else 7
        yield [node(name), gpus(name, 8), [replicas(f"{name}-{at}", (name, at)) for at in range(used)]]


def test_make_room_frees_the_fewest_devices_among_many_nodes():
    state = cluster(KNOWN, fragmented(40), claim("big", ask(count=5)), pod("job", **using("big")))
    made = plan(state, {"MakeRoom": {}}, own_schedulers=frozenset({"default-scheduler"}))
    assert [move.source for move in made.moves] == ["n039", "n039"]


def test_make_room_counts_devices_that_serve_an_extended_resource():
    nodes = node("a"), gpus("a", 2), node("b"), gpus("b", 2), holder("fixed", "b", 0)
    served = device_class(extendedResourceName="example.com/gpu")
    state = cluster(served, template(), nodes, replicas("web", ("a", 0)), pod("job", requests={"example.com/gpu": 2}))
    assert moves(plan(state, {"MakeRoom": {}}, engine=Engine(version=Version(36)))) == [("web-0", "b")]


def test_consolidate_empties_only_the_nodes_whose_pods_find_devices():
    nodes = [[node(name), gpus(name, 2), replicas(name, (name, 0), cpu="500m")] for name in "abc"]
    made = plan(cluster(KNOWN, nodes), {"Consolidate": {}}, engine=packing_engine())
    assert len(made.moves) == 1
