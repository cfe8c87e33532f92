from datetime import UTC, datetime

import pytest

from trimtab.kube.errors import KubeError
from trimtab.live.state.store import Store

NOW = datetime(2026, 1, 1, tzinfo=UTC)
KEY = "kube-system/state"


async def test_changes_from_several_programs_are_all_kept(plane, client, relay):
    ours, raced = Store(client, KEY), []

    def pause_meanwhile(request):
        if request.startswith("PATCH") and "fieldManager" not in request and not raced:
            raced.append(plane.api.patch("ConfigMap", KEY, {"data": {"paused": "by hand"}}))

    relay.before = pause_meanwhile
    ours.change(lambda state: state.backoff.add("shop/Deployment/web", "it came back", NOW))
    ours.change(lambda state: setattr(state.brake, "engaged", True))
    await ours.save()
    await (theirs := Store(client, KEY)).load()
    assert theirs.state == ours.state
    assert theirs.state.brake.paused and theirs.state.brake.engaged
    assert theirs.state.backoff.active(NOW) == {
        "shop/Deployment/web": "it came back; backing off until 2026-01-01T00:30:00Z"
    }


async def test_a_change_that_could_not_be_saved_is_written_with_the_next(plane, client, relay):
    store = Store(client, KEY)
    store.change(lambda state: state.backoff.add("web", "it came back", NOW))
    relay.loses_answer = lambda request: request.startswith("PATCH")
    with pytest.raises(KubeError):
        await store.save()
    relay.loses_answer = lambda request: False
    await store.save()
    assert '"web":{"misses":1' in plane.api.get("ConfigMap", KEY)["data"]["backoff.json"]


@pytest.mark.parametrize("key", ["backoff.json", "brake.json"])
@pytest.mark.parametrize(("text", "message"), [("{", "truncated"), ('{"version": 2, "workloads": []}', "version 2")])
async def test_state_that_cannot_be_read_is_not_taken_for_none(plane, client, key, text, message):
    metadata = {"namespace": "kube-system", "name": "state"}
    plane.api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {key: text}})
    with pytest.raises(KubeError, match=message):
        await Store(client, KEY).load()


async def test_a_pause_does_not_compete_with_a_leader_that_writes_all_the_time(plane, client, relay):
    await Store(client, KEY).set_pause("")
    relay.before = lambda request: plane.api.patch("ConfigMap", KEY, {"data": {"busy": str(len(relay.requests))}})
    store = Store(client, KEY)
    assert await store.set_pause("release week")
    await store.load()
    assert store.state.brake.paused.reason == "release week"
