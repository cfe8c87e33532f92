import json

import pytest
from typer.testing import CliRunner

from lab.generate import generate
from tests.descheduling.plans import DATA, NOW, deployment, drain_check, spread
from trimtab.analysis.drain.policies import Consent, Emptied
from trimtab.cli.app import app
from trimtab.descheduling.landing import prediction
from trimtab.descheduling.options import PlanOptions
from trimtab.objects.selectors import parse_selector
from trimtab.scheduling.engine import Engine
from trimtab.testing import budget, cluster, node, pod, volume, workload

NODES = node("a", zone="a", labels={"disk": "ssd"}), node("b", zone="b")
SCRATCH = [{"name": "cache", "emptyDir": {}}]


def check(*manifests, nodes=("a",), consent=None, pods="", batch=0, resumed=False, **options):
    state = cluster(*manifests)
    before = set(map(repr, state.objects()))
    emptied = Emptied(tuple(nodes), parse_selector(pods), batch, resumed)
    answer = drain_check(
        state, emptied, consent or Consent(), Engine(), NOW, PlanOptions(**{"allow_outage": True, **options})
    )
    assert set(map(repr, state.objects())) == before
    return answer


@pytest.mark.parametrize(
    ("cause", "manifests"),
    [
        ("budget", [workload("web", ["a"]), budget("web", allowed=0)]),
        ("volume", [workload("web", ["a"], claims=["data"]), volume("data", zone="a")]),
        ("volume", [workload("web", ["a"], volumes=SCRATCH)]),
        ("spread", [workload("web", ["a", "b"], topologySpreadConstraints=[spread("web")])]),
        ("capacity", [workload("web", ["a", "b"], cpu=3)]),
        ("capacity", [workload("web", ["a"], cpu=3, priority=9), workload("low", ["b"], cpu=3)]),
        ("placement", [workload("web", ["a"], nodeSelector={"disk": "ssd"})]),
        ("mark", [workload("web", ["a"], annotations={"karpenter.sh/do-not-disrupt": "true"})]),
        ("no owner", [pod("web-0", on="a")]),
    ],
)
def test_a_stuck_pod_has_its_cause(cause, manifests):
    answer = check(NODES, *manifests)
    assert [(each.pod, each.node, each.cause) for each in answer.stuck] == [("default/web-0", "a", cause)]
    assert (answer.safe, answer.order, bool(answer.missing)) == (False, (), cause == "capacity")


@pytest.mark.parametrize(
    ("manifests", "consent", "moves"),
    [
        (workload("agent", ["a", "b"], kind="DaemonSet"), Consent(), 0),
        (workload("dns", ["a"], priority=2_000_000_000), Consent(), 1),
        (workload("job", ["a"], kind="Job"), Consent(), 1),
        (workload("web", ["a"], volumes=[{"name": "istio-envoy", "emptyDir": {}}]), Consent(), 1),
        (workload("web", ["a"], volumes=[{"name": "logs", "hostPath": {"path": "/var/log"}}]), Consent(), 1),
        (workload("web", ["a"], volumes=SCRATCH), Consent(delete_emptydir_data=True), 1),
        (workload("web", ["a"], topologySpreadConstraints=[spread("web")]), Consent(), 1),
        ([pod("bare", on="a")], Consent(force=True), 1),
    ],
)
def test_what_does_not_hold_a_node(manifests, consent, moves):
    answer = check(NODES, manifests, consent=consent)
    assert (answer.safe, len(answer.moves)) == (True, moves)


def test_a_budget_that_refills_only_takes_rounds():
    answer = check(NODES, workload("web", ["a"] * 3), budget("web", allowed=1))
    assert (answer.safe, [move.round for move in answer.moves], answer.outages) == (True, [1, 2, 3], [])


def test_a_service_that_would_go_dark_is_named_refused_or_surged():
    web = deployment("web", ["a"])
    assert check(NODES, web, surge=False).outages == ["default/Deployment/web"]
    assert check(NODES, web, allow_outage=None, surge=False).stuck[0].cause == "outage"
    surged = check(NODES, web, allow_outage=None)
    assert (surged.safe, surged.outages) == (True, [])


def test_the_pods_with_the_fewest_places_to_go_choose_first():
    nodes = node("a"), node("b"), node("ssd", labels={"disk": "ssd"}), node("c", cpu=3)
    pods = workload("any", ["a"], cpu=3), workload("picky", ["b"], cpu=2, nodeSelector={"disk": "ssd"})
    answer = check(nodes, pods, nodes=("a", "b"))
    assert (answer.safe, answer.order) == (True, ("b", "a"))


def test_no_pod_lands_on_another_drained_node_even_if_it_tolerates_the_cordon():
    tolerant = workload("web", ["a"], cpu=1, tolerations=[{"operator": "Exists"}])
    assert not check(node("a", cpu=1), node("b", cpu=64), node("c", cpu=2), tolerant, nodes=("a", "b")).moves


def test_what_is_missing_is_what_the_pods_with_no_room_request():
    answer = check(NODES, workload("web", ["a"] * 4 + ["b"] * 3, cpu=1, memory="1Gi"))
    assert answer.to_document()["missing"] == {"cpu": "3", "memory": "3Gi", "pods": "3"}


@pytest.mark.parametrize(("canary", "safe"), [("b", True), (None, False)])
def test_a_rollout_holds_a_node_only_while_it_is_on_the_move(canary, safe):
    revisions = workload("stable", ["a"]), workload("canary", [canary], cpu=None if canary else 99)
    rollout = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "web", "uid": "r", "controller": True}
    for replica_set, _ in revisions:
        replica_set["metadata"]["ownerReferences"] = [rollout]
    assert [each.cause for each in check(NODES, *revisions).stuck] == ([] if safe else ["workload"])


def test_a_pod_selector_leaves_the_other_pods_be():
    answer = check(NODES, workload("web", ["a"]), pod("bare", on="a"), pods="app=web")
    assert (answer.safe, len(answer.moves)) == (True, 1)


def test_the_only_node_cannot_be_emptied():
    assert not check(node("a"), workload("web", ["a"])).safe


def drain(*arguments):
    return CliRunner().invoke(app, ["drain", f"-f={DATA / 'fleet/balanced.json.gz'}", *arguments])


def test_on_the_fleet_the_budget_that_blocked_kubectl_drain_blocks_it():
    result = drain("--check", "nb3", "--delete-emptydir-data", "-o=json")
    document = json.loads(result.stdout)
    (blocked,) = document["stuck"]
    assert (result.exit_code, document["safe"], blocked["code"]) == (1, False, "DisruptionBudget")
    assert blocked["pod"].startswith("tools/locked")


def test_on_the_fleet_a_primary_waits_for_the_operator_that_kubectl_drain_ran_without():
    result = drain("--check", "na3", "--delete-emptydir-data")
    assert result.exit_code == 0 and "db/pg-main-1 is a primary" in result.stdout


def test_the_answer_comes_first_in_each_format():
    assert drain("--check", "--zone=us-east-1a").stdout.startswith("No: 11 nodes cannot be emptied.")
    result = drain("--check", "node/gpu0", "-o=markdown")
    assert result.exit_code == 0 and result.stdout.startswith("**Yes: gpu0 can be emptied")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--check"], "name the nodes"),
        (["--check", "na3", "-l", "a=b"], "but not both"),
        (["--check", "-l", ""], "the selector is empty"),
        (["--check", "--zone", ""], "no node is in the zone"),
        (["--check", "-l", "a=b"], "no node matches a=b"),
        (["--check", "-l", "a in"], "cannot read"),
        (["--check", "neww"], "there is no node 'neww'; did you mean"),
        (["--check", "na3", "--batch=1", "--pod-selector=a=b"], "cannot go with --pod-selector"),
        (["--check", "na3", "--on-empty=true"], "only with --batch"),
        (["--check", "na3", "--batch=1", "--on-empty= "], "the command is empty"),
        (["--check", "na3", "--batch=1", "--on-empty=true 'x"], "no closing quotation"),
        (["--check", "na3", "--batch=1", "--on-empty=./no-such-program x"], "not a program that can be run"),
        (["na3"], "-f goes only with --check"),
    ],
)
def test_bad_flags_name_their_cause(arguments, message):
    result = drain(*arguments)
    assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr


def test_skipping_the_second_decision_on_a_cordoned_node_changes_nothing(monkeypatch):
    state = generate(24, 12, 1).cluster()
    emptied = Emptied(tuple(sorted(state.nodes))[::3])
    arguments = state, emptied, Consent(delete_emptydir_data=True), Engine(), NOW, PlanOptions()
    quick = drain_check(*arguments)
    monkeypatch.setattr(prediction, "same_at_both", lambda *_: False)
    assert drain_check(*arguments) == quick and any(state.pods[move.pod].affinity.terms for move in quick.moves)
