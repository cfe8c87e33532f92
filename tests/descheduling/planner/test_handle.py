"""The planner as a plugin sees it."""

import sys

import numpy as np
import pytest

from tests.descheduling.plans import DUPLICATES, RESTART, moved, moves, plan, skips
from trimtab.descheduling.goals import Goal, Onto
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.plugin import EvictionFilter
from trimtab.descheduling.registry import PLUGINS
from trimtab.errors import PluginError
from trimtab.testing import cluster, node, workload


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
