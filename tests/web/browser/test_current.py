"""No old or partial answer passes for a current one."""

import asyncio
import json
import re
from dataclasses import replace
from datetime import timedelta
from functools import partial
from types import SimpleNamespace

import pytest
from playwright.async_api import expect
from typer.testing import CliRunner

from lab.controlplane import free_port
from lab.controlplane.relay import Relay
from tests.web.browser.test_vote import start_ui
from tests.web.scenes import NOW, POLICY, policy_of, scene
from trimtab.cli.app import app
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.policy.reading import parse_policy
from trimtab.errors import TrimtabError
from trimtab.testing import cluster, node, pod, workload
from trimtab.web.addresses import Listening
from trimtab.web.following import Following
from trimtab.web.scene import Scene
from trimtab.web.serving import serve_page

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]

RECKLESS = PlanOptions(allow_outage=True)


async def go(page, place):
    await page.evaluate("place => { location.hash = place }", place)


def figure(page, label):
    return page.locator(".stat", has=page.get_by_text(label, exact=True))


async def test_a_link_to_a_pod_says_what_the_plan_does_with_it(show):
    done, leaving = pod("done", on="idle"), pod("leaving", on="idle")
    done["status"]["phase"] = "Succeeded"
    leaving["metadata"]["deletionTimestamp"] = "2026-02-01T00:00:00Z"
    page = await show(scene(done, leaving), at="#view=explain&pod=default/db-0")
    await expect(page.locator(".fate")).to_contain_text("RemovePodsViolatingNodeTaints skips it")
    for name, part, words in [
        ("odd", ".fate", "No strategy of the policy picked it"),
        ("done", ".verdict", "Has finished on idle."),
        ("leaving", ".verdict", "Is terminating on idle."),
        ("nobody", ".explanation", "There is no pod default/nobody."),
    ]:
        await go(page, f"view=explain&pod=default/{name}")
        await expect(page.locator(part)).to_contain_text(words)
    await expect(page.locator(".banner")).to_be_hidden()


async def test_a_plan_follows_the_clock(show, monkeypatch):
    young = workload("young", ["idle"])
    young[1]["metadata"]["creationTimestamp"] = "2026-02-01T00:00:00Z"
    lifetime = {"maxPodLifeTimeSeconds": 3600, "labelSelector": {"matchLabels": {"app": "young"}}}
    monkeypatch.setattr(Scene, "time", lambda _: NOW)
    page = await show(
        scene(young, policy=parse_policy(policy_of(deschedule={"PodLifeTime": lifetime})), options=RECKLESS)
    )
    await expect(figure(page, "Moves").locator("strong")).to_have_text("0")
    monkeypatch.setattr(Scene, "time", lambda _: NOW + timedelta(hours=2))
    await expect(figure(page, "Moves").locator("strong")).to_have_text("1")
    await expect(page.locator(".canvas")).to_contain_text("as of 2026-02-01 02:00 UTC")


async def test_an_open_tab_notices_that_the_server_has_gone_and_starts_afresh_with_the_next(visit):
    listening = Listening(port=free_port())
    async with serve_page([scene()], listening) as links:
        page = await visit(links.page)
        await expect(page.locator(".route")).to_have_count(1)
    await expect(page.locator(".notice.bad")).to_contain_text("may be out of date")
    lenient = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 90}}
    async with serve_page([scene(policy=parse_policy(policy_of(balance={"LowNodeUtilization": lenient})))], listening):
        await expect(page.get_by_label("cpu, overused above")).to_have_value("90")
        await expect(figure(page, "Moves").locator("strong")).to_have_text("0")
        await expect(page.locator(".notice.bad")).to_have_count(0)


async def test_on_a_live_cluster_every_view_follows_and_an_outage_shows(plane, visit):
    plane.load([node("old"), node("new"), *workload("web", ["old"])])
    with Relay(plane) as relay:
        _, link = await asyncio.to_thread(
            start_ui, plane, relay.kubeconfig, "--allow-outage", "--policy-config-file", plane.write("p", POLICY)
        )
        page = await visit(f"{link}#view=simulation")
        evictions = page.locator(".versus", has_text="in all").locator(".figure")
        await expect(evictions).to_have_text(["0", "0"])
        plane.api.patch("Node", "old", {"spec": {"taints": [{"key": "retired", "effect": "NoSchedule"}]}})
        await expect(evictions).to_have_text(["1", "1"])
        await go(page, "view=explain&pod=default/web-0")
        await expect(page.locator(".fate")).to_contain_text("moves it to new")
        plane.api.patch("Node", "old", {"spec": {"taints": None}})
        await expect(page.locator(".fate")).to_contain_text("No strategy")
        await go(page, "view=plan&node=new")
        await expect(page.locator(".gauges")).to_be_visible()
        plane.api.delete("Node", "new")
        await expect(page.locator(".side")).to_contain_text("There is no such node")
        await expect(page.locator(".top .tag.good")).to_have_text("live")
    await expect(page.locator(".top .tag.bad")).to_have_text("out of step")
    await expect(page.locator(".notice.bad", has_text="out of date")).to_contain_text("cannot reach the API server")


async def test_warnings_stand_on_top_of_every_view_and_report(show, visit, tmp_path):
    page = await show(scene(warnings=["any budgets are unknown\nkubectl get", *"abcd"]))
    for view in ("Plan", "Explain", "Simulation"):
        await page.get_by_role("link", name=view, exact=True).click()
        await expect(page.locator(".notices").get_by_text("any budgets are unknown")).to_be_in_viewport()
    await expect(page.locator(".notices")).to_contain_text("more warnings")
    (dump := tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "items": [node("a"), *workload("w", "a")]}))
    for command in ("plan", "simulate"):
        report = tmp_path / f"{command}.html"
        report.write_text(CliRunner().invoke(app, [command, f"-f={dump}", "-o=html"]).stdout)
        await (await visit(report.as_uri())).locator(".notice", has_text="any budgets are unknown").wait_for()


async def test_a_plans_outages_stand_on_top(show):
    page = await show(scene(workload("wiki", ["tainted"]), options=RECKLESS))
    await page.get_by_text("The plan leaves 1 workload with no Ready pod").click()
    await expect(page.locator(".notice.bad p")).to_have_text("default/ReplicaSet/wiki")


async def test_edits_stay_in_sight_and_their_copy_gives_the_plan_of_the_page(show, tmp_path):
    manifests = [node("busy"), node("idle"), *workload("web", ["busy"] * 4, cpu=1, schedulerName="trimtab")]
    shown = Scene("test", cluster(manifests), scene().engine, policy=parse_policy(POLICY), now=NOW)
    page = await show(shown, permissions=["clipboard-read", "clipboard-write"])
    await expect(page.locator(".route")).to_have_count(2)
    await page.get_by_role("button", name="Tune").click()
    low = page.get_by_label("cpu, underused below")
    place = await low.bounding_box()
    await low.fill("70")
    await expect(page.locator(".problem")).to_contain_text("“cpu, underused below”: 70 is above “cpu, overused above”")
    assert await low.bounding_box() == place
    await low.fill("20")
    await page.get_by_role("slider", name="NodeResourcesFit").press("ArrowRight")
    await page.get_by_label("cpu, overused above").fill("80")
    await expect(page.locator(".notice.accent")).to_contain_text(
        "cpu, overused above 50% → 80%; NodeResourcesFit 1 → 2"
    )
    await expect(page.locator(".route")).to_have_count(1)
    assert await low.bounding_box() == place
    await page.get_by_role("button", name="Copy").click()
    await expect(page.get_by_role("button", name="Copied")).to_be_visible()
    (copied := tmp_path / "copied.yaml").write_text(await page.evaluate("navigator.clipboard.readText()"))
    (dump := tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "items": manifests}))
    flags = [f"-f={dump}", f"--policy-config-file={copied}", f"--scheduler-config={copied}", "-o=json"]
    (move,) = json.loads(CliRunner().invoke(app, ["plan", *flags]).stdout)["moves"]
    await expect(page.locator(".planned li .name").first).to_have_text(move["pod"])
    await expect(page.locator(".planned li .tag")).to_have_text([move["method"], move["confidence"]])
    await page.get_by_role("button", name="Tune").click()
    await page.get_by_role("button", name="Undo").click()
    await expect(page.locator(".route")).to_have_count(2)
    await expect(page.locator(".notice.accent")).to_have_count(0)


async def test_unverified_figures_agree_with_each_other(show):
    manifests = [node("old", taints=["old=yes:NoSchedule"]), node("new"), *workload("web", ["old"] * 3, cpu=1)]
    options = PlanOptions(verify=False)
    page = await show(Scene("test", cluster(manifests), scene().engine, policy=parse_policy(POLICY), options=options))
    await expect(page.locator(".route")).to_have_text(["old → likely new"] * 3)
    await expect(page.locator(".notices")).to_contain_text("Landings are not verified")
    await expect(figure(page, "Excess load").locator("strong")).to_have_text("25")
    await expect(figure(page, "Fullest node")).to_have_text("Fullest node75%old → new")
    await page.get_by_role("button", name="After").click()
    await expect(page.locator('[data-node="new"]')).to_contain_text("75%")
    await expect(page.locator('[data-node="new"] .pod.here')).to_have_count(3)


async def test_skips_are_counted_in_pods_everywhere(show):
    old = {"maxPodLifeTimeSeconds": 1, "labelSelector": {"matchLabels": {"app": "db"}}}
    twice = policy_of(deschedule={"RemovePodsViolatingNodeTaints": {}, "PodLifeTime": old})
    page = await show(scene(policy=parse_policy(twice), now=NOW + timedelta(days=900)))
    await expect(figure(page, "Moves")).to_contain_text("1 pod skipped")
    await expect(page.get_by_role("button", name="Skipped")).to_have_text("Skipped1")
    await expect(page.locator(".planned h3")).to_have_text("DisruptionBudget1")
    await expect(page.locator(".planned .refusal")).to_have_count(2)


async def test_a_brake_that_cannot_be_read_is_not_taken_for_none(show, monkeypatch):
    async def refuse(*_):
        raise TrimtabError("you may not get the ConfigMap")

    shown = scene()
    mirror = SimpleNamespace(cluster=shown.cluster, listeners=[], unreadable={}, problem=lambda: None, notes=list)
    following = Following(SimpleNamespace(get=refuse), mirror, "v1.34.0")
    await following.look_at_the_brake()
    page = await show(replace(shown, following=following), at="#view=explain")
    await expect(page.locator(".notice.bad")).to_have_text(re.compile("^Could not look at .* brake.*may not get"))
    following.client.get = lambda *_: asyncio.Event().wait()
    monkeypatch.setattr(following, "look_at_the_brake", partial(following.look_at_the_brake, 0))
    await following.look_at_the_brake()
    await expect(page.locator(".notice.bad")).to_have_text(re.compile("^Could not look at .* does not answer"))


async def test_a_set_brake_is_on_top(show):
    page = await show(replace(scene(), brake="The brake is set: <b>web</b>", warnings=["A warning"]))
    await expect(page.locator(".notices > *").first).to_have_text("The brake is set: <b>web</b>")
