import sys
from itertools import chain

import pytest

from lab.churn.ledger import Ledger
from lab.controlplane import wait_for
from lab.controlplane.cloud import Cloud
from tests.descheduling.plans import deployment
from trimtab.analysis.drain.progress import PROGRESS
from trimtab.testing import node, workload


def drain(scene, *arguments):
    kubeconfig = f"--kubeconfig={scene.plane.kubeconfig}"
    return scene.plane.trimtab("drain", "--selector=pool=web", "--batch=1", "--yes", kubeconfig, *arguments)


def until(process, cloud, words):
    process.wait_until(lambda: cloud.act() or words in process.log(), words, 300)


@pytest.mark.parametrize(("size", "each"), [(3, 2), pytest.param(12, 7, marks=pytest.mark.long)])
def test_a_pool_at_70_percent_is_replaced_with_one_spare_node_although_the_drain_is_killed(scene, tmp_path, size, each):
    """The replacements match the selector too. Deployments have one to three replicas."""
    old = [f"old-{n:02}" for n in range(size)]
    places, apps = old * each, []
    while places:
        replicas = 1 + len(apps) % 3
        apps.append(deployment(f"app{len(apps)}", places[:replicas], cpu=f"{2800 // each}m"))
        places = places[replicas:]
    scene.plane.load([*(node(name, labels={"pool": "web"}) for name in old), node("spare"), *chain(*apps)])
    scene.come_alive()
    ledger, cloud = Ledger(), Cloud(scene.plane, tmp_path / "orders")
    ledger.follow(scene.api)
    first = drain(scene, cloud.flag)
    until(first, cloud, f"({size * each // 2} of")
    first.kill()
    second = drain(scene, cloud.flag)
    until(second, cloud, "Drained ")
    assert second.wait() == 0, second.log()
    cloud.act()
    wait_for(lambda: len(ledger.pods) == size * each, "the watch to catch up")
    assert (set(cloud.orders), ledger.evicted, ledger.outages.dark) == (set(old), size * each, set())
    nodes = {each["metadata"]["name"]: each for each in scene.api.list("Node")}
    assert sum(map(scene.ready_on, nodes)) == size * each and nodes.keys().isdisjoint(old)
    assert not any(each["spec"] or PROGRESS in each["metadata"].get("annotations", ()) for each in nodes.values())


def test_a_failed_command_is_tried_again_and_one_that_succeeded_is_not(scene, tmp_path):
    pool = [node(name, labels={"pool": "web"}) for name in "ab"]
    scene.plane.load([*pool, node("spare"), *workload("web", ["a", "b"], cpu=3)])
    scene.come_alive()
    failed = drain(scene, f"--on-empty={sys.executable} -c 'exit(3)' ; touch {tmp_path}/by-a-shell")
    assert failed.wait() == 1 and "the command for a exited with 3" in failed.log(), failed.log()
    assert (scene.ready_on("b"), list(tmp_path.glob("by-a-shell"))) == (1, [])
    cloud = Cloud(scene.plane, tmp_path / "orders")
    late = drain(scene, cloud.flag, "--timeout=1s")
    assert late.wait() == 1 and "--timeout has passed with 1 node left" in late.log(), late.log()
    waiting = drain(scene, cloud.flag)
    waiting.wait_for_log("Waiting for room")
    scene.api.patch("Node", "b", {"spec": {"unschedulable": False}})
    assert waiting.wait() == 1 and "somebody has uncordoned b" in waiting.log(), waiting.log()
    assert (cloud.orders, scene.ready_on("b")) == (["a"], 1)
