import pytest

from tests.descheduling.plans import (
    DUPLICATES,
    LOW,
    RESTART,
    TAINTS,
    engine_with,
    leaving,
    moves,
    plan,
    pod_rule,
    prefers,
    requires,
    retiring,
    skips,
)
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.versions import Version
from trimtab.testing import cluster, node, pod, volume, workload

PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
BY_FIT_ALONE = {"score": {"disabled": [{"name": "*"}], "enabled": [{"name": "NodeResourcesFit"}]}}


def test_a_replacement_that_would_preempt_is_refused():
    state = cluster(retiring("a"), node("b"), workload("web", ["a"], cpu=2, priority=10), pod("low", on="b", cpu=3))
    made = plan(state, TAINTS, allow_pending=True)
    assert skips(made) == {"web-0": "WouldPreempt"}
    assert "default/low" in made.skipped[0].detail


@pytest.mark.parametrize(("kind", "expected"), [("ReplicaSet", []), ("StatefulSet", [("web-0", "a")])])
def test_only_a_replacement_that_races_the_old_pod_can_preempt_beside_it(kind, expected):
    web = workload("web", ["a"], kind=kind, cpu=3, priority=10)
    assert moves(plan(cluster(node("a"), node("b"), web, pod("low", on="b", cpu=3)), RESTART)) == expected


def test_a_replacement_that_fits_only_once_the_old_pod_is_gone_waits_for_it():
    state = cluster(node("a"), node("b", cpu=1), workload("web", ["a"], cpu=3))
    assert moves(plan(state, RESTART)) == [("web-0", "a")]


def test_a_pod_is_not_restarted_if_a_pending_pod_would_take_its_place():
    state = cluster(node("a"), node("b", cpu=1), workload("web", ["a"], cpu=3), pod("waiting", cpu=3))
    made = plan(state, RESTART)
    assert skips(made) == {"web-0": "WouldBePending"}
    assert "default/waiting" in made.skipped[0].detail


def test_a_terminating_pod_still_counts_for_affinity():
    web = workload("web", ["a"], cpu=1, affinity=pod_rule("podAffinity", "web"))
    made = plan(cluster(node("a"), node("b"), web, pod("bare", on="a", cpu="1500m")), LOW)
    assert skips(made)["web-0"] == "WouldReturn"
    assert "while the old pod terminates" in made.skipped[-1].detail


def test_room_that_a_move_frees_goes_to_a_stuck_pod_before_a_later_move():
    tolerant = {"tolerations": [{"operator": "Exists"}]}
    state = cluster(
        retiring("a"),
        node("b"),
        node("c", cpu=3, taints=["other:NoSchedule"]),
        workload("first", ["a"], cpu=3),
        workload("second", ["c"], cpu=3, tolerations=[{"key": "retiring", "operator": "Exists"}]),
        pod("stuck", cpu=3, nodeSelector={"kubernetes.io/hostname": "a"}, **tolerant),
    )
    made = plan(state, TAINTS)
    assert (moves(made), skips(made)) == ([("first-0", "b")], {"second-0": "WouldBePending"})


def test_allow_pending_strands_one_pod_of_a_workload_and_never_for_balance():
    state = cluster(retiring("a"), node("b", cpu="100m"), workload("web", ["a", "a"], cpu=1))
    assert moves(plan(state, TAINTS, allow_pending=True)) == [("web-0", None)]
    assert moves(plan(state, DUPLICATES | LOW | RESTART, allow_pending=True)) == []
    already = cluster(retiring("a"), node("b", cpu="100m"), workload("web", ["a", None], cpu=1))
    assert moves(plan(already, TAINTS, allow_pending=True)) == []


@pytest.mark.parametrize(
    ("targets", "scheduler", "minor", "expected"),
    [
        (1, "default-scheduler", 34, "exact"),
        (2, "default-scheduler", 34, "tied"),
        (2, "trimtab", 34, "exact"),
        (1, "default-scheduler", 99, "estimated"),
        (150, "default-scheduler", 34, "estimated"),
        (150, "trimtab", 34, "exact"),
    ],
)
def test_confidence(targets, scheduler, minor, expected):
    state = cluster(
        retiring("a"), [node(f"n{n}") for n in range(targets)], workload("web", ["a"], schedulerName=scheduler)
    )
    (move,) = plan(state, TAINTS, engine=Engine(None, Version(minor))).moves
    assert move.confidence == expected


def test_a_tie_with_the_pods_own_node_is_refused():
    state = cluster(
        node("a"), node("b"), workload("web", ["a"], cpu=2), pod("x", on="a", cpu="500m"), pod("y", on="b", cpu="500m")
    )
    configured = {"LowNodeUtilization": {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}}
    assert plan(state, configured).moves == ()
    twins = cluster(node("a"), node("b"), workload("web", ["a", "a"], kind="StatefulSet", topologySpreadConstraints=[]))
    flat = engine_with(profiles=[{"plugins": {"score": {"disabled": [{"name": "*"}]}}}])
    assert set(skips(plan(twins, DUPLICATES, engine=flat)).values()) == {"LandingUncertain"}


def test_a_good_node_that_sampling_could_overlook_is_not_counted_on():
    busy = [[node(f"n{n:03}"), pod(f"p{n}", on=f"n{n:03}", cpu=2)] for n in range(1, 300)]
    state = cluster(
        node("n000"), workload("web", ["n000"], cpu=1), pod("p0", on="n000", cpu="1500m"), busy, node("new")
    )
    sampled, whole = plan(state, LOW), plan(state, LOW, engine=engine_with(percentageOfNodesToScore=100))
    (skip,) = (each for each in sampled.skipped if each.pod == "default/web-0")
    assert skip.code == "LandingUncertain"
    assert skip.detail.endswith(
        "144 of the 301 nodes that fit, and some such samples hold no good landing (see --steer)"
    )
    assert any("uncertain for 1 pod because" in note and "--steer" in note for note in sampled.notes)
    assert moves(whole) == [("web-0", "new")]
    assert not any("percentageOfNodesToScore" in note for note in whole.notes)


def test_a_sample_whose_good_nodes_lose_is_a_risk_too():
    """Odd nodes hold a sibling. The best node of all is a good one, but where it is out of sight, they win."""
    favourites = {0, *range(101, 300, 2)}
    nodes = [node(f"n{number:03}", labels={"liked": str(number in favourites)}) for number in range(300)]
    liked = {"matchExpressions": [{"key": "liked", "operator": "In", "values": ["True"]}]}
    rules = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": liked}]}}
    on = ["n001", *(f"n{number:03}" for number in range(1, 300, 2))]
    state = cluster(nodes, workload("web", on, affinity=rules))
    details = {skip.detail.partition("fit, ")[2][:19] for skip in plan(state, DUPLICATES).skipped}
    assert details == {"so it could land on"}
    assert moves(plan(state, DUPLICATES, engine=engine_with(percentageOfNodesToScore=100)))[0][1] == "n000"


@pytest.mark.parametrize(
    ("fields", "config"),
    [
        ({"schedulerName": "elsewhere"}, {}),
        ({"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]}, {}),
        ({"schedulingGates": [{"name": "quota"}]}, {}),
        ({}, {"extenders": [{"urlPrefix": "http://extender.invalid", "filterVerb": "filter"}]}),
        ({}, {"profiles": [{"plugins": {"multiPoint": {"enabled": [{"name": "Coscheduling"}]}}}]}),
    ],
)
def test_an_unpredictable_landing_needs_allow_unverified(fields, config):
    state, engine = cluster(retiring("a"), node("b"), workload("web", ["a"], **fields)), engine_with(**config)
    assert skips(plan(state, TAINTS, engine=engine)) == {"web-0": "Unverified"}
    (move,) = plan(state, TAINTS, engine=engine, allow_unverified=True).moves
    assert (move.to, move.confidence) == (None, "unverified")


def _claim(**metadata):
    pv, claim = volume("data")
    claim["metadata"] |= metadata
    return [pv, claim]


ON_A = requires("kubernetes.io/hostname", "a")
LOCAL = {"required": ON_A["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]}


@pytest.mark.parametrize(
    ("fields", "storage", "detail"),
    [
        ({"claims": ["data"]}, volume("data", nodeAffinity=LOCAL), "its volume pv-data is tied"),
        ({"claims": ["data"]}, _claim(deletionTimestamp="2026-01-01T00:00:00Z"), "its claim data is being deleted"),
        ({"claims": ["data"]}, [], "its claim data is not known"),
        ({"affinity": ON_A}, [], "it is tied"),
        ({"nodeSelector": {"kubernetes.io/hostname": "a"}}, [], "it is tied"),
    ],
)
def test_allow_pending_strands_no_pod_that_a_new_node_would_not_help(fields, storage, detail):
    made = plan(cluster(retiring("a"), node("b"), storage, workload("db", ["a"], **fields)), TAINTS, allow_pending=True)
    assert skips(made) == {"db-0": "WouldBePending"}
    assert detail in made.skipped[0].detail


def test_allow_pending_strands_a_pod_whose_zone_could_get_a_new_node():
    nodes = [retiring("a", zone="x"), node("b", zone="y")]
    state = cluster(nodes, volume("data", zone="x"), workload("db", ["a"], claims=["data"]))
    assert moves(plan(state, TAINTS, allow_pending=True)) == [("db-0", None)]


def test_each_pending_pod_of_a_daemon_set_waits_for_its_own_node():
    agents = workload("agent", [None, None], kind="DaemonSet", cpu=2)
    for agent, name in zip(agents[1:], "ba", strict=True):
        agent["spec"]["affinity"] = requires("kubernetes.io/hostname", name)
    state = cluster(node("a"), node("b"), agents, workload("web", ["a"], cpu=3), pod("bare", on="b", cpu=3))
    assert skips(plan(state, RESTART))["web-0"] == "WouldBePending"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [({"schedulerName": "other"}, []), ({"resourceClaims": [{"name": "gpu"}]}, []), ({}, [("web-0", "b")])],
)
def test_no_move_counts_on_the_victims_of_an_unpredictable_pod(fields, expected):
    others = [pod("big", on="b", cpu=4), pod("urgent", cpu=1, priority=9, **fields)]
    assert moves(plan(cluster(retiring("a"), node("b"), workload("web", ["a"], cpu=2), others), TAINTS)) == expected


def test_allow_unverified_does_not_strand_a_whole_workload():
    state = cluster(retiring("a"), node("b", cpu=1), workload("web", ["a", "a"], cpu=2, schedulerName="other"))
    made = plan(state, TAINTS, allow_unverified=True)
    assert (moves(made), skips(made)) == ([("web-0", None)], {"web-1": "WouldBePending"})


def test_a_move_must_still_hold_once_other_terminating_pods_have_gone():
    def planned(other):
        apps = workload("web", ["a"], cpu=1, affinity=prefers("disk", "ssd", weight=1)), pod("filler", on="b", cpu=1)
        policy = {"RemovePodsViolatingNodeAffinity": {"nodeAffinityType": [PREFERRED]}}
        state = cluster(node("a"), node("b", labels={"disk": "ssd"}), apps, other)
        return plan(state, policy, engine=engine_with(profiles=[{"plugins": BY_FIT_ALONE}]))

    assert moves(planned(pod("other", on="a", cpu=2))) == [("web-0", "b")]
    (skip,) = planned(leaving(pod("other", on="a", cpu=2))).skipped
    assert skip.code == "WouldReturn"
    assert skip.detail.startswith("once the pods that are terminating have gone, it would come back to a")


def test_a_landing_that_depends_on_when_another_pod_goes_is_not_exact():
    others = pod("filler", on="b", cpu=1), leaving(pod("other", on="c", cpu=2))
    state = cluster(retiring("a"), node("b"), node("c"), workload("web", ["a"], cpu=1), others)
    (move,) = plan(state, TAINTS).moves
    assert (move.to, move.confidence, move.among) == ("b", "tied", {"b", "c"})


def test_the_work_of_a_plan_does_not_grow_with_moves_times_terminating_pods():
    others = [leaving(pod(f"old-{n}", on="b")) for n in range(200)]
    state = cluster(retiring("a"), node("b", pods=500), workload("web", ["a"] * 50), others)
    before = state.writes
    assert len(plan(state, TAINTS).moves) == 50
    assert state.writes - before < 50 * 200 / 10
