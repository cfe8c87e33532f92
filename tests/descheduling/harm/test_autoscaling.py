import pytest

from tests.descheduling.plans import TAINTS, deployment, plan, retiring, skips
from trimtab.descheduling.harm.autoscaling import Autoscalers
from trimtab.errors import InputError
from trimtab.testing import budget, cluster, node

NODES = retiring("a"), node("b")


def autoscaler(of="web", current=None, name="memory", source="Resource", measure="Utilization", target=75, **spec):
    part, amount = source.lower(), "value" if measure == "Value" else f"average{measure.removeprefix('Average')}"
    named = {"name": name} if source == "Resource" else {"metric": {"name": name}}
    wanted = {"type": source, part: named | {"target": {"type": measure, amount: target}}}
    seen = [] if current is None else [{"type": source, part: named | {"current": {amount: current}}}]
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": of}
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": of, "namespace": "default"},
        "spec": {"scaleTargetRef": reference, "maxReplicas": 10, "metrics": [wanted], **spec},
        "status": {"currentMetrics": seen},
    }


QUEUE = {"name": "queue", "source": "External", "target": "1k"}
CASES = {
    "memory at 62% of 75% needs 3.3 pods of four": (True, autoscaler(current=62)),
    "memory at 56% needs no more than three": (False, autoscaler(current=56)),
    "memory at 70% is within the tolerance": (False, autoscaler(current=70)),
    "unless that is narrow": (True, autoscaler(current=70, behavior={"scaleDown": {"tolerance": "10m"}})),
    "load spreads": (False, autoscaler(current=62, name="cpu")),
    "load just over its target leaves the tolerance as it spreads": (True, autoscaler(current=79, name="cpu")),
    "load that adds a pod anyway": (False, autoscaler(current=90, name="cpu")),
    "an outside value is multiplied by the pods": (True, autoscaler(current="830", measure="Value", **QUEUE)),
    "an outside average is not": (False, autoscaler(current="830", measure="AverageValue", **QUEUE)),
    "it is at its maximum": (False, autoscaler(current=62, maxReplicas=3)),
    "it never scales up": (False, autoscaler(current=62, behavior={"scaleUp": {"selectPolicy": "Disabled"}})),
    "nothing is measured": (False, autoscaler()),
    "it scales another": (False, autoscaler("other", current=62)),
}


@pytest.mark.parametrize("case", CASES)
def test_whether_a_fourth_pod_raises_three_replicas(case):
    raises, manifest = CASES[case]
    state = cluster(NODES, deployment("web", ["a", "b", "b"]), manifest)
    assert bool(Autoscalers(state).raised_by_extra(state.pods["default/web-0"])) is raises


def test_a_pod_that_can_be_spared_is_evicted_and_the_plan_says_why():
    made = plan(cluster(NODES, deployment("web", ["a", "b", "b"]), autoscaler(current=62)), TAINTS, surge=True)
    (move,) = made.moves
    assert (move.method, made.warnings) == ("evict", ()) and "HorizontalPodAutoscaler web" in move.no_surge


def test_the_next_pod_waits_for_the_budget_that_the_plan_has_spent():
    state = cluster(NODES, deployment("web", ["a", "a", "b"]), autoscaler(current=62), budget("web", allowed=1))
    made = plan(state, TAINTS, surge=True)
    assert ([move.method for move in made.moves], list(skips(made).values())) == (["evict"], ["DisruptionBudget"])


@pytest.mark.parametrize("surge", [None, True])
@pytest.mark.parametrize("on", [["a"], ["a", "b", "b"]], ids=["an outage", "a budget"])
def test_a_pod_that_cannot_be_evicted_surges_with_a_warning(on, surge):
    held = budget("web", allowed=0)
    held["spec"] = {"selector": held["spec"]["selector"], "minAvailable": 3}
    held["status"] |= {"currentHealthy": 3, "desiredHealthy": 3}
    state = cluster(NODES, deployment("web", on), autoscaler(current=62), [held] * (len(on) > 1))
    made = plan(state, TAINTS, surge=surge)
    assert [move.method for move in made.moves] == ["surge"]
    assert f"raise the replicas above {len(on)} for memory" in made.warnings[0]


def test_its_bounds_and_metrics_are_kept_and_a_bad_quantity_is_named():
    read = cluster(autoscaler(current=62, minReplicas=2)).get("HorizontalPodAutoscaler", "default/web")
    assert (read.target, read.min_replicas, read.max_replicas) == ("default/Deployment/web", 2, 10)
    assert read.metrics == (("Resource", "memory", "Utilization", 75, 62),)
    with pytest.raises(InputError, match=r"default/web: spec\.metrics.*much"):
        cluster(autoscaler(measure="AverageValue", target="much"))
