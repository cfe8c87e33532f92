"""The benchmark's judge, on made-up changes. No autoscaler is needed."""

import copy

import pytest

from lab.autoscalers.scenario import MACHINES, ZONES, deployment, node, scenario
from lab.autoscalers.tally import Tally

SMALL = MACHINES[0]
RELEASED = {"trimtab.io/released": "{}"}


class Scene:
    def __init__(self, *nodes):
        self.tally, self.pods = Tally(), {}
        for name in nodes:
            self.node("ADDED", name)

    def node(self, change, name, *taints):
        spec = {"taints": [{"key": key} for key in taints]}
        self.tally.notice_node(change, node(name, SMALL, ZONES[0]) | {"spec": spec})

    def create(self, name, millicores=500):
        labels = {"app": "web", "pod-template-hash": "1"}
        metadata = {"uid": name, "namespace": "default", "labels": labels, "ownerReferences": [{"name": "web-1"}]}
        spec = deployment("web", 1, millicores, 256)["spec"]["template"]["spec"]
        self.pods[name] = {"metadata": metadata, "spec": spec, "status": {"conditions": []}}
        self.tell("ADDED", name)

    def start(self, name, on, millicores=500):
        self.create(name, millicores)
        self.pods[name]["spec"]["nodeName"] = on
        self.pods[name]["status"]["conditions"].append({"type": "Ready", "status": "True"})
        self.tell("MODIFIED", name)

    def evict(self, name):
        self.pods[name]["status"]["conditions"].append({"type": "DisruptionTarget", "status": "True"})
        self.tell("MODIFIED", name)
        self.tell("DELETED", name)

    def surge(self, name, replacement, to):
        self.pods[name]["metadata"]["annotations"] = RELEASED
        self.tell("MODIFIED", name)
        self.start(replacement, to)
        assert not self.tally.is_idle()
        self.evict(name)

    def tell(self, change, name):
        self.tally.notice_pod(change, copy.deepcopy(self.pods[name]))


@pytest.fixture
def scene():
    made = Scene("a", "b")
    made.start("first", "a")
    made.tally.begin()
    return made


def test_a_seed_fixes_72_deployments_of_which_40_stay():
    made = scenario(1)
    names = {each["metadata"]["name"] for wave in made.waves for each in wave}
    assert made == scenario(1) != scenario(2)
    assert (len(names), len(names - made.ended)) == (72, 40)
    assert set(made.busy) <= names - made.ended


def test_an_emptied_node_is_paid_for_until_it_is_gone(scene):
    scene.node("MODIFIED", "b", "ToBeDeletedByClusterAutoscaler")
    assert (scene.tally.price, scene.tally.is_idle()) == (2 * SMALL.price, False)
    scene.node("DELETED", "b")
    assert (scene.tally.price, scene.tally.is_idle()) == (SMALL.price, True)


def test_evicting_a_lone_pod_is_a_move_and_an_outage(scene):
    scene.evict("first")
    scene.start("second", "b")
    assert (scene.tally.started, scene.tally.outages.dark) == (1, {"default/web"})


def test_a_pod_is_followed_through_its_replacements(scene):
    tally = scene.tally
    scene.surge("first", "second", "b")
    assert (tally.started, tally.moved_again, tally.moved_back) == (1, 0, 0)
    scene.surge("second", "third", "a")
    assert (tally.started, tally.moved_again, tally.moved_back, tally.outages.dark) == (2, 1, 1, set())


def test_a_pod_that_the_load_adds_has_not_come_back(scene):
    scene.surge("first", "second", "b")
    scene.start("more", "a")
    assert scene.tally.moved_back == 0


@pytest.mark.parametrize(
    ("tainted", "taints", "millicores", "blamed"),
    [
        pytest.param("b", ["trimtab.io/closed"], 3000, 1, id="an empty closed node"),
        pytest.param("a", ["trimtab.io/hold"], 1500, 1, id="a held node with room"),
        pytest.param("a", ["trimtab.io/hold"], 1600, 0, id="a held node without room"),
        pytest.param("b", ["trimtab.io/closed", "karpenter.sh/disrupted"], 100, 0, id="a node that is being removed"),
        pytest.param("b", ["trimtab.io/soft"], 100, 0, id="the pool's own taint"),
    ],
)
def test_a_purchase_is_blamed_on_a_taint_where_the_node_could_have_served(scene, tainted, taints, millicores, blamed):
    scene.node("MODIFIED", tainted, *taints)
    scene.create("waiting", millicores)
    scene.node("ADDED", "c")
    assert (scene.tally.bought, scene.tally.bought_beside_taint) == (1, blamed)
