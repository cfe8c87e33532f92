"""The checks between a plan and an eviction, in a descheduler that runs inside the test."""

import asyncio
import os
import signal
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import pytest

from lab.controlplane import read_objects
from tests.descheduling.plans import DATA
from tests.live.descheduler.scene import policy
from trimtab.descheduling.options import PlanOptions
from trimtab.live.descheduler.program import Descheduler
from trimtab.live.descheduler.settings import Settings
from trimtab.live.lifecycle import run_until_signalled
from trimtab.live.mirror import Mirror
from trimtab.live.moves import services
from trimtab.live.moves.services import StaleData
from trimtab.live.server import Serving


def descheduler(scene, **settings):
    settings["options"] = replace(settings.get("options", PlanOptions()), min_ready=timedelta())
    return Descheduler(
        Settings(str(scene.policy_file), Serving("127.0.0.1", 0), kubeconfig=str(scene.plane.kubeconfig), **settings)
    )


def after_planning(monkeypatch, scene, fault):
    """Runs `fault` in place of every proof of a fresh view, once the first plan has been made."""
    confirm, first_plan, planned = Mirror.confirm, services.Reporter.first_plan, []

    async def faulty(mirror, max_age=0):
        await (fault(mirror) if planned else confirm(mirror, max_age))

    monkeypatch.setattr(services.Reporter, "first_plan", lambda *given: planned.append(first_plan(*given)))
    monkeypatch.setattr(Mirror, "confirm", faulty)
    scene.tainted(1)


@pytest.mark.parametrize("verify", [True, False])
def test_nothing_is_evicted_while_an_object_cannot_be_read(scene, monkeypatch, verify):
    async def unreadable(mirror):
        mirror.unreadable["PodDisruptionBudget", "default/web"] = "it is damaged"

    after_planning(monkeypatch, scene, unreadable)
    with pytest.raises(StaleData, match="it is damaged"):
        asyncio.run(descheduler(scene, options=PlanOptions(verify), recovery_timeout=1).run())
    assert scene.ready_on("old") == 1


@pytest.mark.parametrize("verify", [True, False])
def test_nothing_is_evicted_without_proof_of_a_fresh_view(scene, monkeypatch, verify):
    async def never(mirror):
        raise TimeoutError

    after_planning(monkeypatch, scene, never)
    with pytest.raises(StaleData, match="stale data"):
        asyncio.run(descheduler(scene, options=PlanOptions(verify), recovery_timeout=1).run())
    assert scene.ready_on("old") == 1


@pytest.mark.parametrize("verify", [True, False])
def test_a_signal_stops_it_even_if_the_cancellation_is_swallowed(scene, monkeypatch, verify):
    signalled = []

    async def swallow(mirror):
        if not signalled:
            signalled.append(os.kill(os.getpid(), signal.SIGTERM))
            with suppress(asyncio.CancelledError):
                await asyncio.sleep(60)

    after_planning(monkeypatch, scene, swallow)
    run_until_signalled(descheduler(scene, options=PlanOptions(verify), recovery_timeout=1).run())
    assert signalled and scene.ready_on("old") == 1


def test_a_failed_cycle_is_followed_by_the_next(scene):
    damaged = {"metadata": {"namespace": "kube-system", "name": "trimtab-descheduler"}, "data": {"brake.json": "{"}}
    scene.tainted(1, {"apiVersion": "v1", "kind": "ConfigMap", **damaged})
    process = scene.start("--descheduling-interval=200ms", port=scene.port)
    process.wait_for_log("Cycle failed", count=2)
    assert scene.metric("trimtab_descheduler_cycles_total", result="failed") >= 2
    scene.api.delete("ConfigMap", "kube-system/trimtab-descheduler")
    process.wait_for_log("Evicted pod")


def test_workloads_back_off_when_room_was_made_in_vain(scene):
    """The real scheduler does not serve the Pending pod, which the plan cannot know."""
    scene.policy_file = scene.plane.write("policy", policy("MakeRoom", point="balance"))
    objects = read_objects(DATA / "cases/make-room/cluster.yaml")
    for each in objects:
        if each["kind"] == "Pod" and not each["spec"].get("nodeName"):
            each["spec"]["schedulerName"] = "trimtab"
    scene.plane.load(objects)
    scene.come_alive()
    assert "Room was made for a pod that is still Pending" in scene.run_once("--recovery-timeout=6s")
    assert "had made room" in scene.api.get("ConfigMap", "kube-system/trimtab-descheduler")["data"]["backoff.json"]
