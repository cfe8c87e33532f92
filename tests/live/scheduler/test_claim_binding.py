import asyncio

import pytest
from msgspec.structs import replace

from tests.live.scheduler.rig import claim, local_volume, storage_class
from trimtab import testing
from trimtab.errors import TrimtabError
from trimtab.live.scheduler.volumes import bind_claims
from trimtab.scheduling.claim_binding import BOUND_BY_CONTROLLER
from trimtab.scheduling.engine import Engine

CLAIM = "default/data"


class Api:
    def __init__(self):
        self.calls = []

    async def call(self, method, path, body=None):
        self.calls.append((path, body))


def reserved(*volumes):
    objects = [testing.node("a"), storage_class("fast", "disk.example"), claim("data", "fast"), *volumes]
    cluster = testing.cluster(objects, testing.pod("p", claims=["data"]))
    Engine().assume(cluster.pods["default/p"], "a", cluster)
    return cluster


async def binding(cluster, timeout=60):
    api = Api()
    task = asyncio.create_task(bind_claims([cluster.claims[CLAIM]], "a", cluster, api, timeout))
    await asyncio.sleep(0)
    return task, api.calls


@pytest.mark.parametrize(
    ("promise", "mark"), [({}, "yes"), ({"claimRef": {"namespace": "default", "name": "data"}}, None)]
)
async def test_a_volume_is_taken_only_at_the_version_that_was_chosen_and_marked_only_if_we_chose_it(promise, mark):
    volume = local_volume("disk", "fast", on="a", **promise)
    volume["metadata"]["resourceVersion"] = "7"
    cluster = reserved(volume)
    task, [(path, patch)] = await binding(cluster)
    assert path == "/api/v1/persistentvolumes/disk"
    assert patch["metadata"] == {"resourceVersion": "7", "annotations": {BOUND_BY_CONTROLLER: mark}}
    assert not task.done()
    cluster.put(replace(cluster.claims[CLAIM], volume="disk", bound=True))
    await task


async def test_a_volume_that_goes_to_another_claim_ends_the_wait():
    cluster = reserved(local_volume("disk", "fast", on="a"))
    task, _ = await binding(cluster)
    cluster.put(replace(cluster.volumes["disk"], claim="default/other"))
    with pytest.raises(TrimtabError, match='the volume chosen for PVC "data" has changed'):
        await task


async def test_a_volume_made_out_of_the_nodes_reach_is_refused():
    cluster = reserved(local_volume("far", "other", on="b"))
    task, _ = await binding(cluster)
    cluster.put(replace(cluster.claims[CLAIM], volume="far", bound=True))
    with pytest.raises(TrimtabError, match="node affinity doesn't match"):
        await task


async def test_a_deleted_claim_and_a_timeout_end_the_wait():
    cluster = reserved()
    with pytest.raises(TrimtabError, match="deadline exceeded"):
        await (await binding(cluster, timeout=0))[0]
    task, _ = await binding(cluster)
    cluster.remove("PersistentVolumeClaim", CLAIM)
    with pytest.raises(TrimtabError, match="was deleted"):
        await task
