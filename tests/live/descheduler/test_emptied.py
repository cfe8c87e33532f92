"""What becomes of an emptied node, with a stand-in for the API server."""

import asyncio
import logging
from datetime import UTC, datetime

import pytest

from tests.descheduling.plans import commands, policy
from trimtab.descheduling.cycle.state import Memory
from trimtab.descheduling.options import Usage
from trimtab.kube.errors import ApiError
from trimtab.live.moves.usage import read_usage
from trimtab.live.moves.ways.closures import Closures
from trimtab.testing import cluster, node, pod, workload


class Forbidding:
    def __init__(self):
        self.asked = []

    async def request(self, method, path, *args, **more):
        self.asked.append(path)
        raise ApiError(403, "Forbidden", "no")

    async def get(self, path, *args, **more):
        await self.request("GET", path)


def emptied(labels=None):
    nodes = [node(name, labels=labels) for name in "ab"]
    state, client, memory = cluster(nodes, workload("web", ["a"], cpu=1), pod("bare", on="b")), Forbidding(), Memory()
    (command,), closures = commands(state, {"Consolidate": {}}, steer=True), Closures(client, client, state, memory)
    asyncio.run(closures.prepare(command, None))
    state.remove("Pod", "default/web-0")
    asyncio.run(closures.recover())
    return state, client, memory, closures


@pytest.mark.parametrize(("labels", "asked"), [({}, ["/api/v1/nodes/a"]), ({"karpenter.sh/nodepool": "general"}, [])])
def test_closing_is_tried_unless_karpenter_runs_and_a_missing_right_is_no_error(labels, asked, caplog):
    assert emptied(labels)[1].asked == asked
    assert not any(each.levelno >= logging.ERROR for each in caplog.records)


def test_a_price_counts_as_freed_once_when_its_node_has_gone():
    state, _, memory, closures = emptied()
    assert (closures.take_removed(), list(memory.state.emptied.nodes)) == (0, ["a"])
    state.remove("Node", "a")
    assert (closures.take_removed(), closures.take_removed(), memory.state.emptied.nodes) == (6, 0, {})


def test_packing_asks_for_usage_and_does_without():
    client = Forbidding()
    assert asyncio.run(read_usage(client, policy({"Consolidate": {}}), datetime.now(UTC))) == (Usage(), [])
    assert "metrics.k8s.io" in client.asked[0]
