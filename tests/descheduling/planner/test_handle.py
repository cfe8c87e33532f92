"""The planner as a plugin sees it."""

import sys

import numpy as np
import pytest

from tests.descheduling.plans import DUPLICATES, RESTART, moved, moves, plan, skips
from trimtab.descheduling.goals import Goal, Onto, Rank, Worth
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.plugin import EvictionFilter
from trimtab.descheduling.registry import PLUGINS
from trimtab.errors import PluginError
from trimtab.testing import budget, cluster, node, workload


def run(balance, state, others=None, **more):
    plugin = type("Custom", (Strategy,), {"balance": lambda self, planner: balance(planner)})
    return plan(state, (others or {}) | {"Custom": {}}, plugins={**PLUGINS, "Custom": plugin}, **more)


def test_a_goal_needs_only_to_judge_one_node():
    class OnB(Goal):
        def accepts(self, pod, node, cluster):
            return node.name == "b"

    state = cluster(node("a"), node("b", cpu=64), workload("web", ["a"], cpu=3))
    made = run(lambda planner: planner.try_move(planner.pods_on("a"), OnB("b is nicer")), state)
    assert (moves(made), made.moves[0].reason) == ([("web-0", "b")], "b is nicer")


def test_a_refused_group_gives_back_its_room_and_its_share_of_the_limits():
    def balance(planner):
        pods, goal = planner.pods_on("a"), Onto("go", ["b"])
        assert not planner.try_move(pods, goal)
        assert planner.try_move(pods[0], goal)
        assert planner.try_move(pods[0], goal).refusal.code == "AlreadyMoved"

    state = cluster(node("a", taints=["x:NoSchedule"]), node("b", cpu=3), workload("web", ["a", "a"], cpu=2))
    made = run(balance, state, top={"maxNoOfPodsToEvictTotal": 2})
    assert (moves(made), skips(made)) == ([("web-0", "b")], {"web-1": "WouldBePending"})


def test_a_custom_move_may_not_undo_a_built_in_strategy():
    state = cluster(node("a", taints=["x:NoSchedule"]), node("b"), workload("web", ["a", "b"]))

    def balance(planner):
        planner.try_move(planner.pods_on("a"), Onto("go", ["b"]))

    assert moved(run(balance, state)) == ["web-0"]
    assert skips(run(balance, state, DUPLICATES)) == {"web-0": "WouldWorsen"}


class WrongLength(Goal):
    def landings(self, pod, cluster):
        return np.ones(1, bool)


@pytest.mark.parametrize(
    ("balance", "cause"),
    [
        (lambda planner: 1 / 0, "ZeroDivisionError"),
        (lambda planner: sys.exit(0), "SystemExit"),
        (lambda planner: planner.try_move(planner.pods_on("a"), WrongLength("x")), "one for each row"),
    ],
)
def test_a_broken_strategy_is_named_and_leaves_no_plan(balance, cause):
    state = cluster(node("a"), node("b"), workload("web", ["a", "a", "a"], cpu=1))
    before = set(state.objects())
    with pytest.raises(PluginError, match=f"plugin Custom: .*{cause}"):
        run(balance, state, DUPLICATES)
    assert set(state.objects()) == before


@pytest.mark.parametrize("answer", [lambda pod: pod.nonsense, lambda pod: False])
def test_a_broken_filter_is_named_rather_than_the_strategy(answer):
    plugin = type("Keeper", (EvictionFilter,), {"filter": lambda self, pod, context: answer(pod)})
    state = cluster(node("a"), node("b"), workload("web", ["a"]))
    with pytest.raises(PluginError, match="plugin Keeper"):
        plan(state, {"Keeper": {}} | RESTART, plugins={**PLUGINS, "Keeper": plugin})


def test_a_trial_undoes_whole_moves_with_their_room_budget_and_limits():
    def balance(planner):
        before, pods = set(planner.cluster.objects()), planner.pods_on("a")
        with planner.trial():
            assert planner.try_move(pods[0], Onto("first", ["b"]))
            with planner.trial() as inner:
                assert planner.try_move(pods[1:], Onto("second", ["b"]))
                inner.keep()
            assert (len(planner.moves), planner.pods_on("a")) == (3, [])
        assert (set(planner.cluster.objects()), planner.moves, planner.pods_on("a")) == (before, [], pods)
        with planner.trial() as trial:
            assert planner.try_move(pods, Onto("kept", ["b"]))
            trial.keep()

    nodes = node("a", taints=["x:NoSchedule"]), node("b", cpu=3)
    state = cluster(nodes, workload("web", ["a"] * 3, cpu=1), budget("web", allowed=3))
    made = run(balance, state, top={"maxNoOfPodsToEvictTotal": 3})
    assert [(move.reason, move.group) for move in made.moves] == [("kept", 0)] * 3


@pytest.mark.parametrize("limit", ["Total", "PerNode", "PerNamespace"])
def test_a_refused_group_refunds_each_limit(limit):
    def balance(planner):
        small, stuck, later = planner.pods_on("a")
        assert planner.try_move([small, stuck], Onto("go", ["b"])).refusal.code == "WouldBePending"
        assert planner.try_move([small, later], Onto("go", ["b"]))

    apps = workload("a", ["a"]), workload("b", ["a"], cpu=4), workload("c", ["a"])
    state = cluster(node("a", taints=["x:NoSchedule"]), node("b", cpu=3), apps)
    assert moved(run(balance, state, top={f"maxNoOfPodsToEvict{limit}": 2})) == ["a-0", "c-0"]


@pytest.mark.parametrize(
    ("rank", "worth", "refusal"),
    [
        (Rank.OTHER, None, "JobWouldRestart"),
        (Rank.RULE, None, None),
        (Rank.OTHER, Worth.INTERRUPT, None),
        (Rank.RULE, Worth.NOTHING, "JobWouldRestart"),
    ],
)
def test_what_a_goal_states_outweighs_its_rank(rank, worth, refusal):
    goal = Onto("go", ["b"], rank)
    goal.worth = worth
    state = cluster(node("a", taints=["x:NoSchedule"]), node("b"), workload("job", ["a"], kind="Job"))
    assert skips(run(lambda planner: planner.try_move(planner.pods_on("a"), goal), state)).get("job-0") == refusal
