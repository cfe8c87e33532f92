"""Runs of --vote-live on one cluster, whose API server is played here."""

import asyncio
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from tests.web.scenes import scene
from trimtab.objects.meta import FrozenMap
from trimtab.testing import cluster, pod
from trimtab.web.vote import real
from trimtab.web.vote.ballot import Ballot
from trimtab.web.vote.plugin import VOTES


class Stage:
    def __init__(self):
        self.scene, self.deployed = scene(), []
        self.nodes = self.scene.cluster.nodes

    def run(self):
        return real.RealDeployer(self.scene, SimpleNamespace(client=self), "default", "trimtab")

    async def request(self, method, path, body, **_):
        if method == "PATCH":
            votes = body["metadata"]["annotations"][VOTES]
            annotations = FrozenMap({VOTES: votes} if votes else {})
            self.scene.cluster.put(replace(self.nodes[path.rpartition("/")[2]], annotations=annotations))
        elif method == "POST":
            self.deployed.append(body["metadata"]["labels"])

    def votes(self):
        return {name: node.annotations[VOTES] for name, node in self.nodes.items() if VOTES in node.annotations}

    def bind(self, node):
        self.scene.cluster.put(cluster(pod("new", on=node, labels=self.deployed[-1])).pods["default/new"])


@pytest.mark.parametrize(
    ("tallies", "node", "message"),
    [
        pytest.param([{"tainted": 9, "busy": 2, "idle": 1}], "busy", None, id="the favourite among those that fit"),
        pytest.param([{"busy": 2}], "idle", "the room chose busy. Does", id="a scheduler that ignores the vote"),
        pytest.param([{"tainted": 2}], "idle", "nobody had chosen", id="no vote for a node that fits"),
        pytest.param([{"busy": 1}, {"idle": 1}], "idle", None, id="the room changes its mind while the pod waits"),
    ],
)
async def test_a_landing_is_a_success_only_on_the_rooms_choice(tallies, node, message):
    stage = Stage()
    run = stage.run()
    await run.deploy(tallies[0])
    await run._publish(tallies[-1])
    stage.bind(node)
    (landing,) = run.landings()
    assert landing.node == node
    assert landing.message.startswith(message) if message else landing.message is None


async def test_another_run_takes_no_votes_from_this_one():
    stage, tally = Stage(), {"busy": 2}
    first = stage.run()
    await first._publish(tally)
    async with stage.run().running(Ballot(stage.scene.cluster)):
        await asyncio.sleep(0)
    assert stage.votes() == {"busy": "2"}
    await stage.run()._publish({"idle": 5})
    await first._publish(tally)
    assert stage.votes() == {"busy": "2", "idle": "5"}
    await first.deploy(tally)
    assert stage.votes() == {"busy": "2"}
