import asyncio
import time

import pytest

from trimtab.kube import watch
from trimtab.kube.client import Client
from trimtab.kube.credentials import load_credentials
from trimtab.kube.errors import MissingRights
from trimtab.kube.resources import PODS, Resource
from trimtab.live.lifecycle import background
from trimtab.live.mirror import Mirror
from trimtab.objects.decoder import Decoder
from trimtab.objects.kinds import KINDS, Kind
from trimtab.testing import pod


@pytest.fixture(params=["short", "long"])
def either_proof(request, monkeypatch):
    """A short collection is listed again. A long one catches up with the version of its first page."""
    if request.param == "long":
        monkeypatch.setattr(watch, "SHORT_LIST", 1)


def changes_of(mirror):
    changes = []
    mirror.listeners.append(lambda old, new: changes.append((old and old.key, new and new.key)))
    return changes


async def test_lists_in_pages_and_follows_changes(plane, relay, client, until, monkeypatch):
    monkeypatch.setattr(watch, "PAGE_SIZE", 2)
    plane.load(pod(f"p{n}") for n in range(5))
    async with Mirror(client, resources=[PODS]).running() as mirror:
        await mirror.wait_synced()
        assert len(mirror.cluster.pods) == 5
        assert sum("limit=2" in request for request in relay.requests) == 3
        changes = changes_of(mirror)
        mirror.adjust = lambda arriving: arriving.changed(node_name="assumed")
        plane.api.patch("Pod", "default/p0", {"metadata": {"labels": {"a": "b"}}})
        relay.drop_connections()
        plane.api.delete("Pod", "default/p1")
        await until(lambda: "default/p1" not in mirror.cluster.pods)
    assert (changes[0], changes[-1]) == (("default/p0", "default/p0"), ("default/p1", None))
    assert [each.key for each in mirror.cluster.pods_on("assumed")] == ["default/p0"]


async def test_confirming_gets_past_a_stalled_watch(plane, relay, client, either_proof):
    plane.load([pod("deleted"), pod("kept")])
    async with Mirror(client, resources=[PODS]).running() as mirror:
        await mirror.wait_synced()
        stalled = relay.requests[-1]
        relay.stalls = lambda request: request == stalled
        plane.load([pod("unseen")])
        plane.api.delete("Pod", "default/deleted")
        await asyncio.sleep(0.1)
        assert mirror.healthy
        assert sorted(mirror.cluster.pods) == ["default/deleted", "default/kept"]
        await mirror.confirm()
        assert sorted(mirror.cluster.pods) == ["default/kept", "default/unseen"]


async def test_a_proof_that_ages_while_another_watch_is_awaited_is_renewed(relay, client):
    async with Mirror(client, resources=[PODS, Resource.of(KINDS["Node"])]).running() as mirror:
        await mirror.wait_synced()
        ageing, overdue = mirror._followers
        relay.before = lambda request: "nodes?limit" in request and time.sleep(0.5)
        ageing.confirmed_at, overdue.confirmed_at = time.monotonic() - 9.8, time.monotonic() - 11
        await mirror.confirm(10)
        assert ageing.confirmed_at > time.monotonic() - 10


async def test_proofs_begin_one_by_one_and_asking_again_puts_none_off(client, until):
    async with Mirror(client, resources=[PODS, Resource.of(KINDS["Node"])]).running() as mirror:
        await mirror.wait_synced()
        first, second = mirror._followers
        await until(lambda: first._long_watch and second._long_watch)
        asked = time.monotonic()
        async with background(mirror.confirm(apart=3600)):
            await until(lambda: first.confirmed_at >= asked)
            due = second._long_watch.when()
            second.confirm(7200)
            assert second.confirmed_at < asked and second._long_watch.when() == due


async def test_a_silent_watch_is_noticed(plane, relay, client, until, monkeypatch):
    async with Mirror(client, resources=[PODS]).running() as mirror:
        await mirror.wait_synced()
        monkeypatch.setattr(watch, "GRACE_SECONDS", 1)
        monkeypatch.setattr(watch, "WATCH_SECONDS", 1)
        relay.stalls = lambda request: "watch" in request
        mirror._followers[0].confirm()
        await until(lambda: not mirror.healthy)
        assert "no answer" in mirror.problem()
        monkeypatch.undo()
        relay.stalls = lambda request: False
        plane.load([pod("late")])
        await mirror.confirm()
        assert "default/late" in mirror.cluster.pods


async def test_a_version_that_is_too_old_leads_to_a_new_list(plane, relay, client, until):
    plane.load([pod("deleted"), pod("remade")])
    async with Mirror(client, resources=[PODS]).running() as mirror:
        await mirror.wait_synced()
        changes, stalled = changes_of(mirror), relay.requests[-1]
        relay.stalls = lambda request: request == stalled
        for name in ("deleted", "remade"):
            plane.api.delete("Pod", f"default/{name}")
        plane.load([pod("remade")])
        await asyncio.to_thread(plane.restart_apiserver)  # It remembers no change from before.
        await mirror.confirm()
    assert changes == [("default/remade", None), (None, "default/remade"), ("default/deleted", None)]
    assert sum("limit=" in request for request in relay.requests) > 1


async def test_a_custom_kind_that_is_not_installed_is_empty(client):
    widgets = Kind("Widget", "example.com/v1", "widgets")
    async with Mirror(client, Decoder([widgets]), [Resource.of(widgets)]).running() as mirror:
        await mirror.wait_synced()
        await mirror.confirm()
        assert mirror.cluster.objects() == []


async def test_every_missing_right_is_named_at_once(plane):
    resources = [PODS, Resource.of(KINDS["ReplicaSet"])]
    async with Client(load_credentials(plane.kubeconfig_for("default/nobody"))) as client:
        with pytest.raises(MissingRights, match=r"right to list pods, list replicasets.apps: do this$"):
            async with Mirror(client, resources=resources).running() as mirror:
                await mirror.wait_synced(patient=True, fix="do this")


async def test_a_watch_that_is_ended_early_confirms_nothing(plane, client, monkeypatch, either_proof):
    async def ended_at_once(*_):
        yield []

    monkeypatch.setattr(client, "stream", ended_at_once)
    async with Mirror(client, resources=[PODS]).running() as mirror:
        await mirror.wait_synced()
        plane.load([pod("a"), pod("b")])
        await mirror.confirm()
        assert sorted(mirror.cluster.pods) == ["default/a", "default/b"]
