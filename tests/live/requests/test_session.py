"""What may happen between the steps of a request."""

import json

import pytest

from tests.descheduling.plans import deployment
from trimtab.analysis.drain.answer import Answer
from trimtab.analysis.drain.policies import Consent, Emptied
from trimtab.errors import TrimtabError
from trimtab.live import stopping
from trimtab.live.descheduler.controls import pause
from trimtab.live.moves.settings import MoveSettings
from trimtab.live.moves.ways.way import signature
from trimtab.live.requests.draining import drain
from trimtab.live.requests.session import Connection
from trimtab.live.state.store import DEFAULT_CONFIG_MAP
from trimtab.testing import node


def request(plane):
    settings = MoveSettings(kubeconfig=str(plane.kubeconfig))
    return Connection("test", settings, None, frozenset(), print)


async def test_a_pause_that_comes_during_the_question_leaves_the_nodes_uncordoned(plane, client):
    plane.load([node("a")])
    await pause(client, DEFAULT_CONFIG_MAP, "")
    with pytest.raises(TrimtabError, match="the brake is set"):
        await drain(request(plane), Emptied(("a",)), Consent(), Answer(("a",), (), (), {}, ("a",)))
    assert not plane.api.get("Node", "a")["spec"].get("unschedulable")


async def test_after_a_signal_a_pod_that_may_not_be_evicted_does_not_keep_holds_on(plane, monkeypatch):
    """The released pod's ReplicaSet is gone, and a later revision serves."""
    *owners, released, serving = deployment("web", ["a", "a"])
    plane.load([node("a", taints=[f"trimtab.io/hold={signature('test')}:PreferNoSchedule"]), *owners, serving])
    uid = plane.api.get("Deployment", "web")["metadata"]["uid"]
    release = {"revision": "old", "replicaSet": "gone", "replicaSetUid": "gone", "deploymentUid": uid, "by": ""}
    released["metadata"] = {
        "name": "web-0",
        "annotations": {"trimtab.io/released": json.dumps(release | {"until": "2020-01-01T00:00:00Z"})},
        "ownerReferences": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": uid}],
    }
    plane.load([released])
    monkeypatch.setattr(stopping, "_signals", [2])
    monkeypatch.setattr(stopping, "_raised", [])
    async with request(plane).connected() as session:
        await session.services.recover()
    assert not plane.api.get("Node", "a")["spec"].get("taints")
    assert "deletionTimestamp" not in plane.api.get("Pod", "default/web-0")["metadata"]
