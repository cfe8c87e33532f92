"""Loaded with --plugin. A pod's annotations tell these what to do with it."""

import asyncio
import sys

from trimtab.scheduling.framework import Plugin, Unschedulable


class Faulty(Plugin):
    def _visit(self, point, pod):
        if pod.annotations.get("raise-at") == point:
            raise ValueError(f"broken at {point}")
        if pod.annotations.get("exit-at") == point:
            sys.exit(3)
        if pod.annotations.get("cancel-at") == point:
            raise asyncio.CancelledError
        if pod.annotations.get("refuse-at") == point:
            raise Unschedulable(f"not now, says {point}")

    def pre_enqueue(self, pod):
        self._visit("pre-enqueue", pod)

    def pre_filter(self, pod, cluster):
        self._visit("pre-filter", pod)

    def filter_node(self, pod, node, cluster):
        self._visit("filter", pod)

    def pre_score(self, pod, cluster, rows):
        self._visit("pre-score", pod)
        return True

    def score_node(self, pod, node, cluster):
        self._visit("score", pod)
        return 0

    def reserve(self, pod, node, cluster):
        self._visit("reserve", pod)

    def unreserve(self, pod, node, cluster):
        print(f"unreserved {pod.name}", file=sys.stderr, flush=True)
        raise ValueError("broken at unreserve")

    async def permit(self, pod, node, cluster):
        self._visit("permit", pod)

    async def pre_bind(self, pod, node, cluster, api):
        self._visit("pre-bind", pod)

    async def bind(self, pod, node, cluster, api):
        self._visit("bind", pod)
        return False

    async def post_bind(self, pod, node, cluster, api):
        self._visit("post-bind", pod)


class Hold(Plugin):
    """Holds a pod back for as long as its node is labelled `hold`."""

    async def permit(self, pod, node, cluster):
        print(f"permit {pod.name} on {node}", file=sys.stderr, flush=True)
        while "hold" in cluster.nodes[node].labels:
            await asyncio.sleep(0.02)
