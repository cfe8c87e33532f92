"""What counts as proof of a fresh view, against API servers that have lost etcd or got an older one."""

import json
import time

import pytest

from lab.controlplane import wait_for
from lab.controlplane.outages import TwoServers, back_up, restoring
from lab.controlplane.relay import Relay
from tests.live.descheduler.scene import Scene, policy
from trimtab.kube import watch
from trimtab.kube.client import Client
from trimtab.kube.credentials import load_credentials
from trimtab.kube.resources import Resource
from trimtab.live.mirror import Mirror
from trimtab.objects.kinds import KINDS
from trimtab.testing import node, workload

NODES = [Resource.of(KINDS["Node"])]
TAINTED = {"spec": {"taints": [{"key": "retired", "effect": "NoSchedule"}]}}
PROOF_LASTS = 10


@pytest.fixture
def many_nodes(plane):
    """Too many to be confirmed by listing them. None takes a pod."""
    plane.load(node(f"other-{n}", taints=["other=true:NoSchedule"]) for n in range(watch.SHORT_LIST + 1))


def evictions(front):
    return [request for request in front.requests if "/eviction" in request]


def lists(front):
    return sum(f"limit={watch.PAGE_SIZE}" in request for request in front.requests)


def start_idle(scene, front):
    """A descheduler whose policy moves nothing, until `arm` gives it one that does."""
    scene.policy_file.write_text(json.dumps(policy(args={"excludedTaints": ["retired"]})))
    process = scene.start("--descheduling-interval=1s", kubeconfig=front.kubeconfig)
    process.wait_for_log("Cycle ended")
    return process


def arm(scene):
    scene.policy_file.write_text(json.dumps(policy()))


def two_more_cycles(process):
    process.wait_for_log("Cycle ended", process.log().count("Cycle ended") + 2)


async def test_nothing_is_evicted_on_the_word_of_a_server_that_is_cut_off_from_etcd(plane, many_nodes):
    scene = Scene(plane)
    scene.tainted(2)
    with TwoServers(plane) as servers:
        servers.to_second = lambda request: "fieldSelector" in request  # every list and watch
        process = start_idle(scene, servers)
        servers.linked.clear()
        plane.api.patch("Node", "new", {"spec": {"unschedulable": True}})
        cut_at = time.monotonic()

        # For this mirror, marked by its selector, reads reach the sound server and watches the other.
        servers.to_second = lambda request: "watch=" in request if "nobody" in request else "fieldSelector" in request
        marked = [Resource.of(KINDS["Node"], "metadata.name!=nobody")]
        async with (
            Client(load_credentials(servers.kubeconfig)) as client,
            Mirror(client, None, marked).running() as mirror,
        ):
            await mirror.wait_synced()
            plane.load([node("late", taints=["other=true:NoSchedule"])])
            await mirror.confirm()
            assert "late" in mirror.cluster.nodes

        time.sleep(max(cut_at + PROOF_LASTS - time.monotonic(), 0))
        arm(scene)
        time.sleep(4)
        assert evictions(servers) == []
        servers.linked.set()
        two_more_cycles(process)
        assert evictions(servers) == []
        plane.api.patch("Node", "new", {"spec": {"unschedulable": False}})
        process.wait_until(lambda: evictions(servers), "an eviction on the true state")


def test_nothing_is_evicted_for_a_taint_that_a_restore_took_back(plane, many_nodes):
    scene = Scene(plane)
    plane.load([node("old"), node("new"), *workload("web", ["old"] * 2, cpu="100m")])
    backup = back_up(plane)
    for n in range(200):
        plane.api.patch("Node", "old", TAINTED | {"metadata": {"labels": {"step": str(n)}}})
    with Relay(plane) as relay:
        process = start_idle(scene, relay)
        with restoring(plane, backup):
            process.wait_for_log("Out of step")
            arm(scene)
        assert not plane.api.get("Node", "old")["spec"].get("taints")
        process.wait_for_log("In step")
        cycles = process.log().count("Cycle ended")
        process.wait_until(lambda: evictions(relay) or process.log().count("Cycle ended") > cycles + 1, "two cycles")
        assert evictions(relay) == []
        plane.api.patch("Node", "old", TAINTED)
        wait_for(lambda: evictions(relay), "an eviction on the true state")


async def test_a_quiet_collection_is_confirmed_without_listing_it(plane, many_nodes, relay, client):
    async with Mirror(client, None, NODES).running() as mirror:
        await mirror.wait_synced()
        for attempt in range(5):  # A busy server can be too late with its bookmark.
            plane.load(workload(f"elsewhere-{attempt}", ["other-0"]))
            before = lists(relay)
            await mirror.confirm()
            if lists(relay) == before:
                return
    pytest.fail("every proof took a whole list")


async def test_a_version_below_ours_leads_to_a_new_list(plane, many_nodes, client):
    async with Mirror(client, None, NODES).running() as mirror:
        await mirror.wait_synced()
        mirror.cluster.put(mirror.decoder.convert(node("never-was")))
        mirror._followers[0]._version = "999999999"
        await mirror.confirm()
        assert "never-was" not in mirror.cluster.nodes


async def test_a_server_that_was_away_is_listed_again_whatever_its_version(many_nodes, relay, client, until):
    """A restored etcd may have passed our version by the time that we get through."""
    async with Mirror(client, None, NODES).running() as mirror:
        await mirror.wait_synced()
        mirror.cluster.put(mirror.decoder.convert(node("never-was")))
        seen, relay.loses_answer = len(relay.requests), lambda request: True
        relay.drop_connections()
        await until(lambda: len(relay.requests) > seen + 3)
        relay.loses_answer = lambda request: False
        await mirror.wait_healthy()
        assert "never-was" not in mirror.cluster.nodes
