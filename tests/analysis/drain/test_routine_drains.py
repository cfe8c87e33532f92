"""Drains that kubectl completes, and answers that must not mislead."""

from datetime import timedelta
from functools import partial

import pytest

from tests.analysis.drain.test_drain_check import check as accepting
from tests.descheduling.plans import NOW, deployment, moves, pod_rule, unready
from trimtab.analysis.drain.policies import Consent
from trimtab.objects.node import HOSTNAME
from trimtab.testing import budget, node, pod, volume, workload

check = partial(accepting, allow_outage=None)
NODES = [node(name) for name in "abc"]
PENDING = Consent(allow_pending=True)


def stuck(answer):
    return {each.pod.partition("/")[2]: each.cause for each in answer.stuck}


def owned(manifest, api_version, kind, name):
    owner = {"apiVersion": api_version, "kind": kind, "name": name, "uid": name, "controller": True}
    manifest["metadata"]["ownerReferences"] = [owner]
    return manifest


def postgres(*on, api_version="postgresql.cnpg.io/v1", protected=True):
    """The first is the primary."""
    scratch = [{"name": name, "emptyDir": {}} for name in ("scratch-data", "shm")]
    roles = ["primary", *["replica"] * (len(on) - 1)]
    labels = [{"app": role, "cnpg.io/instanceRole": role} for role in roles]
    pods = [pod(f"pg-{n}", on=at, labels=labels[n], volumes=scratch) for n, at in enumerate(on)]
    budgets = [budget("primary", allowed=0), budget("replica", allowed=1)] * protected
    for each in budgets:
        each["spec"]["selector"] = {"matchLabels": {"cnpg.io/instanceRole": each["metadata"]["name"]}}
    return [*(owned(each, api_version, "Cluster", "pg") for each in pods), *budgets]


@pytest.mark.parametrize("protected", [True, False])
def test_a_primary_goes_after_its_switchover(protected):
    answer = check(NODES, postgres("a", "b", "c", protected=protected))
    assert answer.safe and not answer.outages and "switchover" in " ".join(answer.notes)


@pytest.mark.parametrize("on", [("a", "a", "b"), ("a", "b", "b")])
def test_a_switchover_waits_for_the_replicas_that_must_move_first(on):
    answer = check(NODES, postgres(*on), nodes="ab")
    assert answer.safe and [move.pod for move in answer.moves][-1] == "default/pg-0"


def test_no_switchover_is_counted_on_that_would_not_come():
    ailing = postgres("a", "b", "c", protected=False)
    unready(ailing[2])
    assert stuck(check(NODES, ailing, consent=Consent(force=True))) == {"pg-0": "operator"}
    assert stuck(check(NODES, postgres("a"))) == {"pg-0": "budget"}
    assert stuck(check(NODES, postgres("a", "b", "c", api_version="other.example/v1"))) == {"pg-0": "budget"}


def manager(on):
    data = [{"name": "data", "hostPath": {"path": "/var/lib/longhorn"}}]
    manifest = pod(f"im-{on}", on=on, labels={"app": f"im-{on}"}, volumes=data)
    own = budget(f"im-{on}", allowed=0) | {
        "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": f"im-{on}"}}}
    }
    return [owned(manifest, "longhorn.io/v1beta2", "InstanceManager", f"im-{on}"), own]


@pytest.mark.parametrize(("driver", "held"), [("driver.longhorn.io", {"im-a": "operator"}), ("disk.example", {})])
def test_an_instance_manager_goes_last_and_only_once_its_volumes_have_left(driver, held):
    disk = volume("data", csi={"driver": driver, "volumeHandle": "1"})
    answer = check(NODES, manager("a"), manager("b"), disk, workload("db", ["a", "b"], claims=["data"]))
    assert [(move.pod, bool(move.to), move.round) for move in answer.moves] == [
        ("default/db-0", True, 1),
        ("default/im-a", False, 2),
    ]
    assert answer.safe and not answer.outages
    assert stuck(check(NODES, manager("a"), disk, pod("bare", on="a", claims=["data"]))) == {"bare": "no owner", **held}


def storage(*names):
    daemons = (workload(f"osd-{name}", [name], nodeSelector={HOSTNAME: name}, labels={"role": "osd"}) for name in names)
    shared = budget("osd", allowed=1)
    shared["spec"]["selector"] = {"matchLabels": {"role": "osd"}}
    return [*(each for daemon in daemons for each in daemon), shared]


def test_a_tied_pod_needs_the_flag_that_the_no_names():
    (refused,) = check(NODES, storage(*"abc")).stuck
    assert "--allow-pending" in refused.detail
    answer = check(NODES, storage(*"abc"), consent=PENDING)
    assert (answer.safe, moves(answer), answer.outages) == (True, [("osd-a-0", None)], [])


def test_a_tied_pod_is_still_held_by_its_budget_or_else_by_an_outage():
    assert stuck(check(NODES, storage(*"abc"), nodes="ab", consent=PENDING)) == {"osd-b-0": "budget"}
    assert stuck(check(NODES, storage(*"abc")[:-1], consent=PENDING)) == {"osd-a-0": "outage"}


def test_a_local_volume_ties_a_pod():
    term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["a"]}]}
    disk = volume("data", nodeAffinity={"required": {"nodeSelectorTerms": [term]}})
    members = workload("db", ["a", "b", "c"], kind="StatefulSet", claims=["data"])
    assert not check(NODES, disk, members).safe
    assert moves(check(NODES, disk, members, consent=PENDING)) == [("db-0", None)]


def test_the_flag_strands_no_pod_that_only_lacks_room():
    assert stuck(check(NODES[:2], deployment("web", ["a", "b"], cpu=3), consent=PENDING)) == {"web-0": "capacity"}


@pytest.mark.parametrize(
    ("name", "labels", "more"),
    [
        ("Karpenter", {"karpenter.sh/nodepool": "x"}, []),
        ("Cluster Autoscaler", {}, pod("cluster-autoscaler-1", on="b")),
    ],
)
def test_a_surge_can_wait_for_an_autoscaler(name, labels, more):
    full = node("a", cpu=8, labels=labels), node("b"), pod("big", on="b", cpu=3)
    answer = check(full, more, deployment("web", ["a", "a"], cpu=3))
    assert (answer.safe, answer.autoscaler) == (False, name)
    answer = check(full, more, deployment("web", ["a", "a"], cpu=3), consent=PENDING)
    assert (answer.safe, answer.outages, answer.moves[0].method, answer.moves[0].to) == (True, [], "surge", None)
    assert not check(full, more, deployment("web", ["a"], cpu=3), consent=PENDING, surge=False).moves
    assert not check(full, more, workload("db", ["a", "a"], cpu=3, kind="StatefulSet"), consent=PENDING).moves


def placeholders(on, name="spare", image="registry.example/pause:3.10", priority=-1):
    container = {"name": "main", "image": image, "resources": {"requests": {"cpu": "3"}}}
    return workload(name, on, containers=[container], priority=priority)


@pytest.mark.parametrize("surge", [True, False])
@pytest.mark.parametrize(
    ("holder", "gives_way"),
    [
        (placeholders(["b"]), True),
        (placeholders(["b"], "overprovisioning", "busybox"), True),
        (placeholders(["b"], "render", "registry.example/render:1"), False),
        (placeholders(["b"], priority=0), False),
        ([*placeholders(["b"]), budget("spare", allowed=0)], False),
    ],
)
def test_only_a_placeholder_gives_way(holder, gives_way, surge):
    answer = accepting(NODES[:2], holder, deployment("web", ["a"], cpu=2, priority=5), surge=surge)
    assert moves(answer) == [("web-0", "b")] * gives_way


def test_a_placeholder_gives_its_room_once_and_not_to_a_pod_that_never_preempts():
    assert len(accepting(NODES[:2], placeholders(["b"]), workload("web", ["a"] * 3, cpu=2)).moves) == 2
    assert not accepting(NODES[:2], placeholders(["b"]), workload("web", ["a"], cpu=2, preemptionPolicy="Never")).moves


def test_placeholders_may_be_left_pending():
    answer = check(node("a", cpu=8), node("b", cpu=1), placeholders(["a", "a"]))
    assert (answer.safe, answer.outages, moves(answer)) == (True, [], [("spare-0", None), ("spare-1", None)])


@pytest.mark.parametrize(
    ("due", "phase", "held", "warned"),
    [
        (timedelta(days=-7), "Running", True, False),
        (timedelta(days=-7), "Failed", False, True),
        (timedelta(hours=5), "Running", False, True),
        (timedelta(seconds=20), "Running", False, False),
    ],
)
def test_a_pod_that_is_slow_to_terminate_is_named(due, phase, held, warned):
    old = pod("old", on="a")
    old["metadata"]["deletionTimestamp"], old["status"]["phase"] = (NOW + due).isoformat(), phase
    answer = check(NODES, old)
    assert (stuck(answer), "default/old" in "".join(answer.warnings)) == (
        {"old": "terminating"} if held else {},
        warned,
    )


def test_a_pod_that_tolerates_the_cordon_is_told_so():
    tolerant = workload("web", ["a", "b"], cpu=1, tolerations=[{"operator": "Exists"}])
    (each,) = check(NODES[:2], tolerant).stuck
    assert each.cause == "placement" and "tolerates the cordon" in each.detail and "--steer" not in each.detail


def test_critical_pods_go_last():
    dns = workload("dns", ["a", "b"], cpu=2, priority=2_000_000_000)
    answer = check(NODES, dns, workload("web", ["a", "a", "b"], cpu="100m"), budget("web", allowed=1))
    assert [(move.pod[8:], move.round) for move in answer.moves] == [("web-0", 1), ("web-1", 2), ("dns-0", 3)]


def test_a_critical_pod_does_not_wait_until_its_room_is_gone():
    nodes = node("a", cpu=8), node("b", cpu=6), node("c", cpu=3), node("d", cpu=5)
    dns = workload("dns", ["a", "d"], cpu=4, priority=2_000_000_000, affinity=pod_rule("podAntiAffinity", "dns"))
    answer = accepting(nodes, dns, workload("web", ["a"], cpu=3))
    assert moves(answer) == [("dns-0", "b"), ("web-0", "c")]


@pytest.mark.parametrize("cpu", [1, 5])
def test_only_a_pod_that_moves_is_said_to_lose_its_work(cpu):
    answer = accepting(node("a", cpu=8), node("b"), workload("job", ["a"], kind="Job", cpu=cpu, restartPolicy="Never"))
    assert ("ends the work" in "".join(answer.warnings)) == answer.safe == (cpu == 1)


def test_a_drain_names_the_pods_that_are_outside_their_window_and_moves_them():
    shut, opened = ({"trimtab.io/window": window} for window in ("* 3 1 7 *", "* * * * *"))
    answer = check(
        NODES, workload("night", ["a", "b"], annotations=shut), workload("day", ["a", "b"], annotations=opened)
    )
    (warning,) = answer.warnings
    assert answer.safe and "default/night-0" in warning and "2026-07-01T03:00:00Z" in warning
