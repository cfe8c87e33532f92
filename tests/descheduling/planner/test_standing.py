"""A later round judges a refused pod again only after a change that could lift the refusal."""

import pytest

from lab.generate import generate
from tests.descheduling.plans import DATA, LOW, NOW, moves, packing_engine, pod_rule, policy, prefers, whole_cycle
from trimtab import load_dump
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.cycle.rounds import plan_round
from trimtab.descheduling.options import PlanOptions, SoFar
from trimtab.descheduling.plan import Cause
from trimtab.descheduling.planner import standing
from trimtab.descheduling.planner.validator import Validator
from trimtab.descheduling.policy.reading import load_policy
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, pod, workload

USUAL = load_policy(str(DATA / "conformance/policies/usual-nodefit.yaml"))


@pytest.fixture
def judged(monkeypatch):
    keys, carry_out = [], Validator.carry_out
    monkeypatch.setattr(standing, "_SMALL", 0)
    monkeypatch.setattr(Validator, "carry_out", lambda self, each: keys.append(each.pod.key) or carry_out(self, each))
    return keys


def scene(*, rival=(), spare="700m", own=(), web=None, more=()):
    """web-0 should go to `spare`, the only underused node, and the scheduler likes `rival` better for its memory."""
    return [
        node("own"),
        workload("web", ["own"], cpu="500m", **(web or {})),
        pod("ballast", on="own", cpu=2),
        node("spare"),
        pod("small", on="spare", cpu=spare),
        pod("cache", on="spare", cpu="10m", memory="7Gi"),
        node("rival", labels={"disk": "ssd"}),
        pod("steady", on="rival", cpu=1),
        [pod(f"new-{on}", on=on, cpu=cpu) for on, cpus in (("rival", rival), ("own", own)) for cpu in cpus],
        node("other"),
        pod("filler", on="other", cpu=2, memory="7Gi"),
        more,
    ]


def second_round(before, after, judged, engine=None, surge=False):
    """Each round has a cluster of its own, as in a live cycle."""
    request = Request(policy(LOW), engine or Engine(), PlanOptions(allow_outage=True, surge=surge))
    kept = standing.Standing()
    first = plan_round(request, cluster(before), NOW, SoFar(), None, kept)
    assert not first.plan.moves and judged == ["default/web-0"]
    judged.clear()
    later = SoFar(classes=first.plan.classes)
    return first.plan, plan_round(request, cluster(after), NOW, later, None, kept).plan


def without(name, objects):
    return [each for each in objects if not (isinstance(each, dict) and each["metadata"]["name"] == name)]


@pytest.mark.parametrize(
    "after",
    [scene(), scene(more=[pod("late", on="other")]), scene(more=[pod("late", on="spare")]), without("filler", scene())],
    ids=["nothing", "another node fills", "the wanted node fills", "a node that is not wanted empties"],
)
def test_a_refusal_stands_with_its_reason_while_no_change_could_lift_it(after, judged):
    first, second = second_round(scene(), after, judged)
    assert judged == [] and second.skipped == first.skipped
    assert "land on rival" in next(skip.detail for skip in second.skipped if skip.pod == "default/web-0")


WEB_AVOIDED = pod("shy", on="other", affinity=pod_rule("podAntiAffinity", "web", "zone"))
ZONED = [node("rival", labels={"disk": "ssd", "zone": "z"}), node("other", labels={"zone": "z"})]
AVOIDS_DB = {"affinity": pod_rule("podAntiAffinity", "db", "zone")}
CHANGES = {
    "the rival fills": (scene(), scene(rival=[2])),
    "the wanted node empties": (scene(), without("cache", scene())),
    "the rival is tainted": (scene(), scene(more=[node("rival", taints=["x:NoSchedule"])])),
    "a pod comes that avoids it": (scene(more=ZONED), scene(more=[ZONED, WEB_AVOIDED])),
    "a pod comes that it avoids": (
        scene(web=AVOIDS_DB, more=ZONED),
        scene(web=AVOIDS_DB, more=[ZONED, pod("db", on="other", labels={"app": "db"})]),
    ),
    "its template changes": (
        scene(),
        scene(more=workload("web", ["own"], cpu="500m", affinity=prefers("kubernetes.io/hostname", "spare"))[:1]),
    ),
}


@pytest.mark.parametrize(("before", "after"), CHANGES.values(), ids=CHANGES)
def test_a_move_that_has_become_possible_is_made(before, after, judged):
    assert moves(second_round(before, after, judged)[1]) == [("web-0", "spare")]


def test_it_is_judged_again_once_its_own_node_has_gained_a_pod(judged):
    second_round(scene(), scene(own=["100m"]), judged)
    assert "default/web-0" in judged


def test_nothing_stands_where_a_fuller_node_may_score_higher(judged):
    second_round(scene(), scene(), judged, packing_engine())
    assert judged == ["default/web-0"]


def test_nothing_stands_where_a_surge_may_yet_do_better(judged):
    second_round(scene(), scene(), judged, surge=None)
    assert judged == ["default/web-0"]


def cycles(state, judged, monkeypatch):
    """With standing refusals, how many pods that judged, and the same without."""
    quick, count = whole_cycle(state, USUAL, Engine(), NOW), len(judged)
    monkeypatch.setattr(standing, "_SMALL", len(state.nodes))
    return quick, count, whole_cycle(state, USUAL, Engine(), NOW), len(judged) - count


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_recorded_cluster_gets_the_moves_that_judging_everything_gives(number, judged, monkeypatch):
    state = load_dump(DATA / f"conformance/cluster-{number}/cluster.json.gz")
    quick, few, thorough, many = cycles(state, judged, monkeypatch)
    assert quick.all_moves == thorough.all_moves and few < many


def test_so_does_a_full_cluster_whose_nodes_are_sampled(judged, monkeypatch):
    quick, few, thorough, many = cycles(generate(160, 7, full=True).cluster(), judged, monkeypatch)
    assert any(skip.cause is Cause.SAMPLING for skip in quick.staying)
    assert quick.all_moves == thorough.all_moves and few < many


def test_a_cycle_judges_only_so_many_uncertain_pods_again(monkeypatch):
    uncertain, again, carry_out = set(), [], Validator.carry_out

    def counted(self, each):
        key, result = (each.terms.strategy, each.pod.key), carry_out(self, each)
        if each.goal.steady:
            again.extend({key} & uncertain)
            (uncertain.add if getattr(result, "cause", None) is Cause.SAMPLING else uncertain.discard)(key)
        return result

    monkeypatch.setattr(Validator, "carry_out", counted)
    monkeypatch.setattr(standing, "_MOST_UNCERTAIN", 3)
    plan = whole_cycle(generate(160, 7, full=True).cluster(), USUAL, Engine(), NOW)
    assert len(again) == 3 < len(uncertain)
    assert any(skip.cause is Cause.SAMPLING for skip in plan.staying)
