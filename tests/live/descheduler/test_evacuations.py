"""EvictionsInBackground, against an admission webhook that answers as KubeVirt's does."""

import asyncio
import base64

import pytest
from aiohttp import web

from tests.live.descheduler.scene import policy
from trimtab.live.moves.evacuations import REQUEST_ONLY
from trimtab.live.server import serve
from trimtab.live.tls import server_tls
from trimtab.testing import node, workload


def register_webhook(plane, port):
    ca = base64.b64encode(plane.authority.ca_file.read_bytes()).decode()
    hook = {
        "name": "evacuate.example.com",
        "clientConfig": {"url": f"https://127.0.0.1:{port}/", "caBundle": ca},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods/eviction"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    plane.api.create(kind | {"metadata": {"name": "evacuate"}, "webhooks": [hook]})


@pytest.fixture
async def asked(plane):
    """The pods that the webhook has begun to evacuate."""
    asked = []

    async def review(request):
        body = await request.json()
        asked.append(body["request"]["name"])
        status = {"code": 429, "message": "Eviction triggered evacuation of VMI"}
        return web.json_response(
            body | {"response": {"uid": body["request"]["uid"], "allowed": False, "status": status}}
        )

    app = web.Application()
    app.router.add_post("/", review)
    async with serve(app, "127.0.0.1", 0, server_tls(*plane.authority.issue("webhook"))) as port:
        register_webhook(plane, port)
        yield asked


async def test_an_evacuation_is_asked_for_once_and_counted_when_it_ends(plane, scene, asked):
    def run():
        flags = "--feature-gates=EvictionsInBackground=true", "--descheduling-interval=100ms"
        process = scene.start(*flags, port=scene.port)
        process.wait_for_log("Cycle ended", count=3)
        assert asked == ["vm-0"]
        assert scene.metric("descheduler_pods_evicted_total") == 1
        assert scene.metric("descheduler_pods_evicted_total", result="background") == 1
        plane.api.delete("Pod", "default/vm-0")
        process.wait_until(lambda: scene.metric("descheduler_pods_evicted_total", result="success") == 1, "the count")

    plane.load(
        [node("old", taints=["a=b:NoSchedule"]), node("new"), *workload("vm", ["old"], annotations={REQUEST_ONLY: ""})]
    )
    await asyncio.to_thread(run)


async def test_without_the_gate_an_evacuation_still_counts_against_the_limits(plane, scene, asked):
    scene.policy_file = plane.write("policy", policy(maxNoOfPodsToEvictTotal=1))
    scene.tainted(1, *workload("vm", ["old"]))
    await asyncio.to_thread(scene.run_once)
    assert asked == ["vm-0"]
