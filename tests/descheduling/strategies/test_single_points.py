import pytest

from lab.generate import generate
from tests.descheduling.plans import LOW, NOW, moves, plan, policy
from trimtab.descheduling.cycle.preview import play
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.policy.builtin import builtin_policy
from trimtab.objects.node import HOSTNAME, ZONE
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, workload

POINTS = {"RemoveSinglePointsOfFailure": {}}
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
IN_A = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["a"]}]}
WITH_ITSELF = {"topologyKey": ZONE, "labelSelector": {"matchLabels": {"app": "web"}}}


def landed_zones(on, zones="abc", **fields):
    nodes = [node(f"{zone}{n}", zone=zone) for zone in zones for n in (1, 2, 3)]
    return sorted(to[0] for _, to in moves(plan(cluster(nodes, workload("web", on, **fields)), POINTS, steer=True)))


@pytest.mark.parametrize(
    ("on", "fields", "expected"),
    [
        (["a1"] * 6, {}, 1),
        (["a1", "a2", "a3"], {}, 1),
        (["a1", "a1", "b1"], {}, 0),
        (["a1"], {}, 0),
        (["a1", "a2"], {"kind": "Job"}, 0),
        (["a1", "a2", "a3"], {"kind": "StatefulSet"}, 2),
        (["a1", "a2", "b1"], {"kind": "StatefulSet"}, 1),
        (["a1", "a2", "a3", "b1", "b2"], {"kind": "StatefulSet"}, 1),
    ],
)
def test_it_takes_the_fewest_moves(on, fields, expected):
    zones = landed_zones(on, **fields)
    assert len(zones) == len(set(zones)) == expected
    assert "a" not in zones


def test_two_zones_cannot_keep_a_majority_so_one_member_moves():
    assert landed_zones(["a1", "a2", "a3", "a1", "a2"], "ab", kind="StatefulSet") == ["b"]


@pytest.mark.parametrize(
    "fields",
    [
        {"nodeSelector": {ZONE: "a"}},
        {"affinity": {"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": IN_A}]}}},
        {"affinity": {"podAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": WITH_ITSELF}]}}},
    ],
)
def test_the_author_keeps_the_zone_and_only_the_node_is_mended(fields):
    assert landed_zones(["a1", "a2"], **fields) == []
    assert landed_zones(["a1", "a1"], **fields) == ["a"]


def test_pods_that_prefer_one_node_stay_on_it():
    term = {"weight": 1, "podAffinityTerm": WITH_ITSELF | {"topologyKey": HOSTNAME}}
    assert landed_zones(["a1", "a1"], affinity={"podAffinity": {PREFERRED: [term]}}) == []


def test_no_other_strategy_makes_a_single_point():
    nodes = [node("a1", zone="a"), node("a2", zone="a"), node("b1", zone="b", cpu=2)]
    made = cluster(nodes, workload("web", ["a1", "b1"], cpu=1), workload("d", ["b1"], cpu="500m", kind="DaemonSet"))
    assert moves(plan(made, LOW, steer=True)) == [("web-1", "a2")]
    assert moves(plan(made, LOW | POINTS, steer=True)) == []


def test_a_second_cycle_moves_nothing():
    made = generate(24, 12, deployments=True).cluster()
    request = Request(policy(POINTS), Engine(), PlanOptions(steer=True))
    assert play(request, made, NOW).plan.all_moves
    assert not play(request, made, NOW).plan.all_moves


def test_the_built_in_policy_leaves_it_out():
    assert not POINTS.keys() & {each.plugin.name for each in builtin_policy().profiles[0].balance}
