"""Outages that owners alone do not show, and the surges that avoid them."""

from random import Random

import pytest

from tests.descheduling.cycle.world import World
from tests.descheduling.plans import (
    DUPLICATES,
    LOW,
    NOW,
    RESTART,
    TAINTS,
    commands,
    deployment,
    drain_check,
    moved,
    plan,
    policy,
    retiring,
    unready,
    whole_cycle,
)
from trimtab.analysis.drain.policies import Consent, Emptied
from trimtab.descheduling.harm.availability import Loss, outages
from trimtab.descheduling.methods.surge import NOTES
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Cause, Code, Method
from trimtab.scheduling.engine import Engine
from trimtab.testing import budget, cluster, node, pod, workload

NODES = retiring("a"), node("b"), pod("resident", on="b")


def service(name, **selector):
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": {"selector": selector}}


def labelled(manifest, **labels):
    manifest["metadata"]["labels"] |= labels
    return manifest


def by_default(*objects, **options):
    return plan(cluster(NODES, objects), TAINTS, allow_outage=None, **options)


def test_a_leader_stays_although_its_deployment_could_surge():
    *owners, leader, follower = deployment("web", ["a", "a"])
    made = by_default(owners, labelled(leader, role="leader"), follower, service("lead", role="leader"))
    assert moved(made) == ["web-1"]
    assert "only Ready endpoint of the Service lead; no surge: the Service lead would not" in made.skipped[0].detail


def test_another_workload_behind_the_service_is_an_endpoint():
    *owners, leader, follower = deployment("web", ["a", "b"])
    others = workload("twin", ["b"], labels={"role": "leader"})
    made = by_default(owners, labelled(leader, role="leader"), follower, others, service("lead", role="leader"))
    assert [(move.method, move.outage) for move in made.moves] == [(Method.EVICT, False)]


@pytest.mark.parametrize(
    "identity",
    [
        {"statefulset.kubernetes.io/pod-name": "db-0"},
        {"apps.kubernetes.io/pod-index": "0"},
        {"strimzi.io/pod-name": "db-0"},
    ],
)
def test_a_members_own_address_does_not_hold_it(identity):
    owner, first, *rest = workload("db", ["a", "b", "b"], kind="StatefulSet")
    assert moved(by_default(owner, labelled(first, **identity), rest, service("db-0", **identity))) == ["db-0"]


@pytest.mark.parametrize(
    ("size", "down", "covered", "moves"),
    [(3, 0, False, True), (3, 1, False, False), (3, 1, True, True), (4, 1, False, False), (5, 1, False, True)],
)
def test_a_set_keeps_its_majority_unless_a_budget_says_otherwise(size, down, covered, moves):
    owner, *members = workload("db", ["a"] + ["b"] * (size - 1), kind="StatefulSet")
    for each in members[size - down :]:
        unready(each)
    made = by_default(owner, members, [budget("db", allowed=1)] * covered)
    assert moved(made) == ["db-0"] * moves
    assert ["majority" in skip.detail for skip in made.skipped] == [True] * (not moves)


def test_two_endpoints_of_one_service_do_not_leave_together():
    """Each has a sibling, so only the Service connects them."""
    apps = [workload(name, ["a", "b"]) for name in ("one", "two")]
    for _, first, _ in apps:
        labelled(first, role="front")
    planned = commands(cluster(NODES, apps), TAINTS, allow_outage=None)
    state = cluster(NODES, apps, service("front", role="front"))
    assert len(planned) == 2
    assert len(World(state, planned, slots=4).start()) == 1


def test_a_released_pod_is_not_evicted_if_it_has_become_the_leader_meanwhile():
    state = cluster(NODES, deployment("web", ["a"]), service("lead", role="leader"))
    world = World(state, commands(state, TAINTS, allow_outage=None))
    (flight,) = world.start()
    world.ready(flight)
    assert world.pipeline.protection(flight, NOW) is None
    old = flight.old_pod(state)
    state.put(old.changed(labels=type(old.labels)({**old.labels, "role": "leader"})))
    assert world.pipeline.protection(flight, NOW).code == Code.OUTAGE


def test_losing_several_pods_at_once():
    objects = workload("db", ["a", "a", "b"], kind="StatefulSet"), workload("web", ["a", "a"]), service("w", app="web")
    state = cluster(NODES, objects, budget("db", allowed=2))
    assert [(each.loss, each.subject) for each in outages(list(state.pods_on("a")), state)] == [
        (Loss.MAJORITY, "default/StatefulSet/db"),
        (Loss.SERVICE, "default/Service/w"),
        (Loss.WORKLOAD, "default/ReplicaSet/web"),
    ]


def at_least(name, healthy, of):
    status = {"disruptionsAllowed": of - healthy, "currentHealthy": of, "desiredHealthy": healthy}
    spec = {"minAvailable": healthy, "selector": {"matchLabels": {"app": name}}}
    return budget(name, allowed=0) | {"spec": spec, "status": status}


@pytest.mark.parametrize(
    ("replicas", "healthy", "methods"),
    [(1, None, ["surge"]), (2, None, ["evict"] * 2), (2, 2, ["surge"] * 2), (3, 2, ["evict"] * 3)],
)
def test_by_default_a_pod_surges_only_if_it_must(replicas, healthy, methods):
    budgets = [at_least("web", healthy, replicas)] if healthy else []
    state = cluster(NODES, deployment("web", ["a"] * replicas), budgets)
    assert [move.method for move in whole_cycle(state, policy(TAINTS), Engine(), NOW).all_moves] == methods


def test_no_surge_leaves_a_lone_replica_and_names_both_ways_out():
    (skip,) = by_default(deployment("web", ["a"]), surge=False).skipped
    assert skip.detail.endswith("(drop --no-surge, or see --allow-outage)")


@pytest.mark.parametrize(("cause", "read"), [(Cause.NO_RIGHT, 0), (Cause.NO_DEPLOYMENTS, 1)])
def test_without_what_a_surge_needs_the_pod_stays_and_a_note_says_what_to_grant(cause, read):
    lone, pair = deployment("web", ["a"])[read:], deployment("api", ["a", "a"])[read:]
    made = by_default(lone, may_patch_pods=bool(read))
    assert (moved(made), NOTES[cause] in made.notes) == ([], True)
    assert NOTES[cause] not in by_default(pair, may_patch_pods=bool(read)).notes


@pytest.mark.parametrize(("selected", "stuck"), [(False, []), (True, ["default/bare"])])
def test_force_deletes_a_bare_pod_but_takes_no_service_down(selected, stuck):
    state = cluster(NODES, pod("bare", on="a", labels={"app": "x"}), [service("x", app="x")] * selected)
    answer = drain_check(state, Emptied(("a",)), Consent(force=True), Engine(), NOW, PlanOptions())
    assert [each.pod for each in answer.stuck] == stuck


def random_cluster(random):
    """Services select whole workloads, a role that some pods were given, and a tier that workloads share."""
    objects = [service(f"tier-{tier}", tier=tier) for tier in "xyz"]
    for name in (f"app{number}" for number in range(6)):
        on, fields = random.choices("abc", k=random.randint(1, 4)), {"cpu": random.choice([0.1, 0.5])}
        kind = random.choice(["Deployment", "Deployment", "ReplicaSet", "StatefulSet"])
        made = deployment(name, on, **fields) if kind == "Deployment" else workload(name, on, kind=kind, **fields)
        for each in made[-len(on) :]:
            labelled(each, **random.choice([{}, {}, {"role": "leader"}, {"tier": random.choice("xyz")}]))
            if random.random() < 0.2:
                unready(each)
        objects += [*made, service(name, app=name), service(f"{name}-leader", app=name, role="leader")]
        objects += [budget(name, allowed=random.randint(0, 2))] * (random.random() < 0.3)
    return cluster(retiring("a"), map(node, "bcde"), objects)


@pytest.mark.parametrize("seed", range(60))
def test_no_default_plan_or_drain_leaves_a_service_without_a_ready_endpoint(seed):
    """It replays the moves on plain sets. A replacement has its template's labels, and none that were added later."""
    state = random_cluster(Random(seed))
    planned = whole_cycle(state, policy(TAINTS | DUPLICATES | LOW | RESTART), Engine(), NOW).all_moves
    drained = drain_check(state, Emptied(("a", "b")), Consent(), Engine(), NOW, PlanOptions()).moves
    assert planned
    for moves in (planned, drained):
        ready = {key: dict(each.labels) for key, each in state.pods.items() if each.ready}

        def served(ready=ready):
            services = state.all("Service").values()
            return {s.key for s in services if any(s.selects.items() <= each.items() for each in ready.values())}

        before = served()
        for move in (move for move in moves if move.pod in ready):
            new = {f"{move.pod}'": {"app": ready.pop(move.pod)["app"]}}
            ready |= new if move.method is Method.SURGE else {}
            assert served() >= before, move
            ready |= new
