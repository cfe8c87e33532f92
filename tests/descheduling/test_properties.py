"""What holds for every plan, on small clusters made from seeds."""

from collections import Counter
from itertools import permutations
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.descheduling import plans
from tests.descheduling.plans import NOW, plan, pod_rule, prefers, requires, spread
from trimtab.descheduling.landing import prediction
from trimtab.descheduling.landing.outcome import apply_plan
from trimtab.descheduling.measures.excess import Deviation
from trimtab.descheduling.measures.spread import Tally
from trimtab.scheduling.engine import Engine
from trimtab.testing import budget, cluster, node, pod, workload

SEEDS = range(25)
EVERYTHING = {
    "RemovePodsViolatingNodeTaints": {"includePreferNoSchedule": True},
    "RemovePodsViolatingNodeAffinity": {
        "nodeAffinityType": [f"{kind}DuringSchedulingIgnoredDuringExecution" for kind in ("required", "preferred")]
    },
    "RemovePodsViolatingTopologySpreadConstraint": {"constraints": ["DoNotSchedule", "ScheduleAnyway"]},
    **plans.ANTI_AFFINITY,
    **plans.DUPLICATES,
    **plans.LOW,
    **plans.HIGH,
}


def manifests(seed):
    random = Random(seed)
    names = [f"n{number}" for number in range(random.randint(4, 9))]
    made = [
        node(
            name,
            cpu=random.choice([4, 8]),
            zone=random.choice("xyz"),
            labels={"disk": random.choice(["ssd", "hdd"])},
            taints=random.choice([[], [], [], [], ["old:NoSchedule"], ["spot:PreferNoSchedule"]]),
        )
        for name in names
    ]
    for app in (f"app{number}" for number in range(random.randint(4, 9))):
        fields = random.choice(
            [
                {},
                {"kind": "StatefulSet"},
                {"kind": "Job"},
                {"priority": 2_000_000_000},
                {"volumes": [{"name": "scratch", "emptyDir": {}}]},
                {"affinity": prefers("disk", "ssd", 30)},
                {"affinity": requires("disk", "ssd")},
                {"affinity": pod_rule("podAntiAffinity", app)},
                {"topologySpreadConstraints": [spread(app)]},
                {"topologySpreadConstraints": [spread(app), spread(app, "kubernetes.io/hostname", "ScheduleAnyway")]},
            ]
        )
        on = random.choices(names[:-2], k=random.randint(1, 5))
        namespace = random.choice(["one", "two"])
        made += workload(app, on, namespace=namespace, cpu=f"{random.choice([100, 300, 700])}m", **fields)
        if random.random() < 0.4:
            made.append(budget(app, allowed=random.randint(0, 2), namespace=namespace))
    return [*made, pod("bare", on=names[0], cpu="200m"), pod("waiting", cpu=random.choice([1, 7]))]


def engine_for(seed):
    return plans.packing_engine() if seed % 3 == 0 else Engine()


@pytest.mark.parametrize("verify", [True, False])
@pytest.mark.parametrize("seed", SEEDS)
def test_input_order_does_not_change_a_plan(seed, verify):
    made = manifests(seed)
    first = plan(cluster(made), EVERYTHING, engine=engine_for(seed), verify=verify)
    Random(seed).shuffle(made)
    assert plan(cluster(made), EVERYTHING, engine=engine_for(seed), verify=verify).to_document() == first.to_document()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_plan_breaks_no_protection_limit_or_budget_and_leaves_the_cluster_alone(seed):
    state, random = cluster(manifests(seed)), Random(seed)
    before = set(state.objects())
    per_node, per_namespace, total = random.randint(1, 4), random.randint(2, 6), random.randint(3, 9)
    top = {
        "maxNoOfPodsToEvictPerNode": per_node,
        "maxNoOfPodsToEvictPerNamespace": per_namespace,
        "maxNoOfPodsToEvictTotal": total,
    }
    made = plan(state, EVERYTHING | plans.RESTART, engine=engine_for(seed), top=top)
    assert set(state.objects()) == before
    pods = [state.pods[move.pod] for move in made.moves]
    assert 0 < len({each.key for each in pods}) == len(pods) <= total
    assert max(Counter(each.node_name for each in pods).values()) <= per_node
    assert max(Counter(each.namespace for each in pods).values()) <= per_namespace
    assert all(each.owners and each.priority == 0 and not each.volumes.local_storage for each in pods)
    for each in state.budgets.values():
        assert sum(each.selector.matches(evicted.labels) for evicted in pods) <= each.disruptions_allowed


@pytest.mark.parametrize("seed", SEEDS)
def test_planning_again_and_again_reaches_no_moves(seed):
    state, engine = cluster(manifests(seed)), engine_for(seed)
    for _ in range(12):
        made = plan(state, EVERYTHING, engine=engine)
        if not made.moves:
            return
        assert all(each.node_name for each in apply_plan(made, state, engine, NOW).values())
    pytest.fail(f"still moving {plans.moves(made)}")


@pytest.mark.parametrize("seed", SEEDS)
def test_skipping_the_second_decision_changes_nothing(seed, monkeypatch):
    state, configured = cluster(manifests(seed)), EVERYTHING | plans.RESTART
    quick = plan(state, configured, engine=engine_for(seed))
    monkeypatch.setattr(prediction, "same_at_both", lambda *_: False)
    assert plan(state, configured, engine=engine_for(seed)).to_document() == quick.to_document()


@given(st.lists(st.integers(1, 5), min_size=2, max_size=4), st.integers(1, 2))
def test_spread_goal_and_guard_follow_the_sum_of_squares(counts, max_skew):
    def disorder(each):
        return sum(count**2 for count in each) if max(each) - min(each) > max_skew else 0

    tally = Tally(
        np.arange(len(counts)) + 1, np.array([0, *counts]), np.array([False] + [True] * len(counts)), max_skew
    )
    for source, to in permutations(range(len(counts)), 2):
        after = [count - (at == source) + (at == to) for at, count in enumerate(counts)]
        assert (tally.change(source)[to] < 0) == (disorder(after) < disorder(counts))
        assert (tally.change(source)[to] <= 0) == (disorder(after) <= disorder(counts))


@given(st.lists(st.tuples(st.sampled_from([2, 4, 16]), st.integers(0, 4)), min_size=2, max_size=5), st.integers(0, 30))
def test_the_guard_on_deviation_follows_the_mean_after_the_move(sizes, deviation):
    def excess(to):
        shares = [(pods + (at == to)) * 50 / cpu for at, (cpu, pods) in enumerate(sizes)]
        return sum(max(0, each - min(100, sum(shares) / len(shares) + deviation)) for each in shares)

    nodes = [node(f"n{at}", cpu=cpu) for at, (cpu, _) in enumerate(sizes)]
    others = [pod(f"p{at}", on=f"n{at}", cpu=pods / 2) for at, (_, pods) in enumerate(sizes)]
    state = cluster(nodes, others, pod("moving", on="n0", cpu=0.5))
    allowed = Deviation({"cpu": deviation}, [state.nodes]).not_raised(state.pods["default/moving"], state)
    for to in range(1, len(sizes)):
        assert allowed[state.columns.row_of[f"n{to}"]] == (excess(to) <= excess(0) + 1e-9)


def test_consolidation_and_deviation_thresholds_do_not_trade_a_pod():
    deviations = {"thresholds": {"cpu": 10}, "targetThresholds": {"cpu": 10}, "useDeviationThresholds": True}
    configured = {"LowNodeUtilization": deviations, "Consolidate": {"hold": "Always"}}
    rest = [pod("big", on="a", cpu=4), pod("small", on="c", cpu=1)]
    state, engine = cluster(node("a", cpu=16), node("b"), node("c"), workload("web", ["a"], cpu=1), rest), Engine()
    counts = []
    for _ in range(4):
        made = plan(state, configured, engine=engine)
        apply_plan(made, state, engine, NOW)
        counts.append(len(made.moves))
    assert counts == [1, 0, 0, 0]
