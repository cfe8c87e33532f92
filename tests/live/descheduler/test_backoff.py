from datetime import UTC, datetime, timedelta

import pytest

from trimtab.kube.errors import KubeError
from trimtab.live.descheduler.backoff import Backoff

NOW = datetime(2026, 1, 1, tzinfo=UTC)
KEY = "kube-system/state"


async def test_each_miss_doubles_the_wait_across_processes(client):
    for _ in range(3):
        backoff = Backoff(client, KEY)
        await backoff.load()
        backoff.add("shop/Deployment/web", "it came back", NOW)
        await backoff.save(NOW)
    assert backoff.active(NOW) == {"shop/Deployment/web": "it came back; backing off until 2026-01-01T02:00:00Z"}
    assert backoff.active(NOW + timedelta(hours=2)) == {}
    later = NOW + timedelta(days=2)
    backoff.add("shop/Deployment/web", "again", later)
    assert backoff.active(later + timedelta(minutes=30)) == {}


@pytest.mark.parametrize(("text", "message"), [("{", "truncated"), ('{"version": 2, "workloads": []}', "version 2")])
async def test_state_that_cannot_be_read_is_not_taken_for_none(plane, client, text, message):
    metadata = {"namespace": "kube-system", "name": "state"}
    plane.api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"backoff.json": text}})
    with pytest.raises(KubeError, match=message):
        await Backoff(client, KEY).load()
