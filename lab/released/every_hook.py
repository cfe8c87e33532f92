"""A plugin file that uses each extension point and each kind of goal, as docs/plugins.md describes them."""

import sys
from datetime import timedelta
from typing import Any, Literal

import numpy as np

import trimtab


def _called(hook: str) -> None:
    print(f"called {hook}", file=sys.stderr, flush=True)


class EveryHook(trimtab.SchedulerPlugin):
    """Binds pods itself, on the last node by name."""

    kinds = (trimtab.Kind("Note", "example.com/v1", "notes"),)

    class Args(trimtab.Spec, frozen=True):
        patience: timedelta = timedelta(minutes=1)
        mood: Literal["calm", "eager"] = "calm"
        only_zones: tuple[str, ...] = ()

    def pre_enqueue(self, pod: trimtab.Pod) -> None:
        _called("pre_enqueue")

    def pre_filter(self, pod: trimtab.Pod, cluster: trimtab.Cluster) -> Any:
        _called("pre_filter")
        return set(cluster.nodes)

    def filter(self, pod: trimtab.Pod, cluster: trimtab.Cluster, candidates: trimtab.Mask) -> Any:
        _called("filter")
        yield trimtab.Rejection(np.zeros_like(candidates), "node(s) were unlucky", resolvable=False)

    def pre_score(self, pod: trimtab.Pod, cluster: trimtab.Cluster, rows: trimtab.Rows) -> bool:
        _called("pre_score")
        return True

    def score_node(self, pod: trimtab.Pod, node: trimtab.Node, cluster: trimtab.Cluster) -> int:
        _called("score_node")
        return int(node.name == max(cluster.nodes))

    def normalize(self, scores: Any) -> Any:
        _called("normalize")
        return scores * 100

    def reserve(self, pod: trimtab.Pod, node: str, cluster: trimtab.Cluster) -> Any:
        _called("reserve")

    async def permit(self, pod: trimtab.Pod, node: str, cluster: trimtab.Cluster) -> None:
        _called("permit")

    async def pre_bind(self, pod: trimtab.Pod, node: str, cluster: trimtab.Cluster, api: trimtab.Api) -> None:
        _called("pre_bind")

    async def bind(self, pod: trimtab.Pod, node: str, cluster: trimtab.Cluster, api: trimtab.Api) -> bool:
        binding = {"metadata": {"name": pod.name}, "target": {"kind": "Node", "name": node}}
        await api.call("POST", f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}/binding", binding)
        _called("bind")
        return True

    async def post_bind(self, pod: trimtab.Pod, node: str, cluster: trimtab.Cluster, api: trimtab.Api) -> None:
        _called("post_bind")


class _Elsewhere(trimtab.Goal):
    def accepts(self, pod: trimtab.Pod, node: trimtab.Node, cluster: trimtab.Cluster) -> bool:
        return node.name != pod.node_name


class EveryGoal(trimtab.Strategy):
    """Offers each pod of `web` with another goal, under a guard that protects the last."""

    def prepare(self, planner: trimtab.Planner) -> list[trimtab.Guard]:
        def allows(pod: trimtab.Pod, cluster: trimtab.Cluster) -> trimtab.Mask | None:
            return np.zeros(cluster.columns.size, bool) if pod.name == "web-3" else None

        return [trimtab.Guard(trimtab.Rank.RULE, "the peace", allows)]

    def deschedule(self, planner: trimtab.Planner) -> None:
        pods = planner.cluster.pods
        onto = trimtab.Onto("onto", ["idle", "spare"], aim="be idle")
        offers = (_Elsewhere("elsewhere"), onto, trimtab.Restart("restart"), onto, onto)
        for number, goal in enumerate(offers):
            moved = planner.try_move([pods[f"default/web-{number}"]], goal)
            planner.note(f"web-{number} {'moves' if moved else 'stays'}")
        planner.warn("that was all")


class KeepFour(trimtab.EvictionFilter):
    def pre_eviction_filter(self, pod: trimtab.Pod, context: trimtab.EvictionContext) -> str | None:
        return "it is the fourth" if pod.name == "web-4" else None
