import re
import signal
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.async_api import expect

from lab.controlplane import wait_for
from lab.controlplane.relay import Relay
from tests.web.scenes import scene
from trimtab.testing import node, pod
from trimtab.web.vote.audience import RateLimit
from trimtab.web.vote.plugin import VOTES

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]

SCHEDULER_CONFIG = Path(__file__).parents[3] / "examples/vote/scheduler.yaml"


async def vote(presenter, visit, *choices):
    """Each choice is made in a browser context of its own, with its own cookies."""
    link, phones = await presenter.locator(".invitation a").get_attribute("href"), []
    for choice in choices:
        phones.append(await visit(link))
        await phones[-1].get_by_role("button", name=choice).click()
        await expect(phones[-1].get_by_role("status")).to_have_text(f"You chose {choice}.")
    await expect(presenter.locator(".vote")).to_contain_text(f"{len(choices)} vote")
    return phones


async def test_two_browsers_vote_and_the_pod_lands_on_the_most_chosen_node_that_fits(show, visit):
    presenter = await show(scene(view="vote"))
    first, second = await vote(presenter, visit, "tainted", "idle")
    await second.get_by_role("button", name="busy").click()
    await expect(first.locator("button b")).to_have_text(["1", "0", "1"])
    await expect(presenter.locator(".candidate.unfit")).to_contain_text("untolerated taint")
    assert await presenter.locator("img.code").evaluate("image => image.decode().then(() => image.naturalWidth)")
    await presenter.get_by_role("button", name="Deploy a pod").click()
    await expect(presenter.locator(".landing")).to_have_text("default/audience-1 landed on busy")
    await expect(first.get_by_role("status")).to_have_text("You chose tainted. Pod 1 landed on busy.")
    await first.get_by_role("button", name="idle").click()
    await expect(first.get_by_role("status")).to_have_text("You chose idle. Pod 1 landed on busy.")
    await presenter.get_by_role("button", name="New round").click()
    await expect(first.get_by_role("status")).to_have_text("Tap a node.")

    await presenter.get_by_role("button", name="Deploy a pod").focus()
    for pods in (2, 2, 2):
        await presenter.keyboard.down("Enter")
        await expect(presenter.locator(".landing")).to_have_count(pods)
    await expect(first.get_by_role("status")).to_have_text("Tap a node. Pod 1 landed on idle, but not by your votes.")
    await expect(presenter.locator(".landing.warn")).to_contain_text("but nobody had chosen a node that fits")
    await expect(presenter.locator(".landing")).to_have_count(2)


async def test_a_slow_vote_yields_to_the_next_and_one_that_is_turned_away_is_seen_and_sent_again(
    show, visit, monkeypatch
):
    presenter = await show(scene(view="vote"))
    (phone,) = await vote(presenter, visit, "tainted")
    slow, status = [], phone.get_by_role("status")

    async def hold_the_first_vote(route):
        if route.request.method == "POST" and not slow:
            slow.append(route)
        else:
            await route.fallback()

    await phone.route("**/ballot", hold_the_first_vote)
    await phone.get_by_role("button", name="busy").click()
    await phone.get_by_role("button", name="idle").click()
    await expect(status).to_have_text("You chose idle.")
    assert (await (await slow[0].fetch()).json())["mine"] == "idle"

    with monkeypatch.context() as crowded:
        crowded.setattr(RateLimit, "allows", lambda *_: False)
        await phone.get_by_role("button", name="busy").click()
        await expect(presenter.locator(".vote")).to_contain_text("1 more not counted yet")
    await expect(status).to_have_text("You chose busy.")
    await expect(presenter.locator(".vote")).not_to_contain_text("not counted")


async def test_a_phone_outlives_a_stalled_request_and_keeps_a_failed_vote_in_sight(show, visit):
    presenter = await show(scene(view="vote"))
    (phone,) = await vote(presenter, visit, "idle")
    await phone.clock.install()
    stalled = []

    async def stall_a_poll_and_refuse_votes(route):
        if route.request.method == "POST":
            await route.fulfill(status=429, body="too many requests")
        elif stalled:
            await route.fallback()
        else:
            stalled.append(route)

    async with phone.expect_request("**/ballot"):
        await phone.route("**/ballot", stall_a_poll_and_refuse_votes)
    await phone.get_by_role("button", name="busy").click()
    refusal = "Your vote for busy did not get through: too many requests. Trying again."
    await expect(phone.get_by_role("status")).to_have_text(refusal)
    link = await presenter.locator(".invitation a").get_attribute("href")
    await presenter.request.post(f"{link}ballot", data={"node": "tainted"})
    await phone.clock.fast_forward(5000)  # the phone gives the poll up,
    await phone.clock.fast_forward(10_000)  # and rests for as long as that took
    await expect(phone.locator("button b")).to_have_text(["0", "1", "1"])
    await expect(phone.get_by_role("status")).to_have_text(refusal)
    assert stalled


def start_ui(plane, kubeconfig, *flags):
    ui = plane.trimtab("ui", "--kubeconfig", kubeconfig, "--port=0", *flags)
    return ui, ui.wait_until(lambda: re.search(r"The page is at (\S+)", ui.log()), "the page")[1]


async def test_on_a_real_cluster_trimtab_scheduler_follows_the_vote(plane, visit):
    plane.load([node("busy"), node("idle"), node("tiny", cpu="100m"), pod("big", on="busy", cpu=3)])
    plane.start_controllers()
    flags = ("--config", SCHEDULER_CONFIG, "--kubeconfig", plane.kubeconfig, "--leader-elect=false", "--secure-port=0")
    plane.trimtab("scheduler", *flags)
    ui, link = start_ui(plane, plane.kubeconfig, "--vote-live")
    presenter = await visit(f"{link}#view=vote")
    phone, _ = await vote(presenter, visit, "tiny", "busy")
    await presenter.get_by_role("button", name="Deploy a pod").dblclick()
    await presenter.get_by_role("link", name="Plan").click()
    await expect(phone.get_by_role("status")).to_have_text("You chose tiny. Pod 1 landed on busy.")
    assert [each["spec"]["nodeName"] for each in plane.api.list("Pod", labels="trimtab.io/vote")] == ["busy"]

    second = plane.trimtab("ui", "--kubeconfig", plane.kubeconfig, f"--port={urlsplit(link).port}", "--vote-live")
    assert second.wait() == 1 and "cannot listen" in second.log()
    plane.api.patch("Node", "busy", {"metadata": {"annotations": {VOTES: None}}})  # as another run does when it ends
    wait_for(lambda: VOTES in plane.api.get("Node", "busy")["metadata"].get("annotations", {}))
    plane.load([pod("by-kubectl", cpu="200m", schedulerName="trimtab")])
    assert wait_for(lambda: plane.api.get("Pod", "default/by-kubectl")["spec"].get("nodeName")) == "busy"

    ui.send(signal.SIGHUP)
    ui.send(signal.SIGHUP)
    assert ui.wait() == 0
    assert not plane.api.list("Deployment")
    assert not any(VOTES in each["metadata"].get("annotations", {}) for each in plane.api.list("Node"))


@pytest.mark.long
async def test_a_scheduler_without_the_plugin_gets_no_green_and_a_second_run_erases_no_vote(plane, visit):
    plane.load([node("busy"), node("idle"), pod("big", on="busy", cpu=3)])
    plane.start_controllers()
    plane.trimtab("scheduler", "--kubeconfig", plane.kubeconfig, "--leader-elect=false", "--secure-port=0")
    _, link = start_ui(plane, plane.kubeconfig, "--vote-live")
    presenter = await visit(f"{link}#view=vote")
    (phone,) = await vote(presenter, visit, "busy")
    await presenter.get_by_role("button", name="Deploy a pod").click()
    await expect(presenter.locator(".landing.warn")).to_contain_text("landed on idle, but the room chose busy")
    await expect(phone.get_by_role("status")).to_contain_text("Pod 1 landed on idle, but not by your votes.")
    voted = plane.api.get("Node", "busy")["metadata"]
    second, _ = start_ui(plane, plane.kubeconfig, "--vote-live")
    assert second.stop() == 0
    assert plane.api.get("Node", "busy")["metadata"] == voted and voted["annotations"][VOTES] == "1"


async def test_without_the_flag_the_page_follows_a_live_cluster_and_only_reads(plane, visit):
    plane.load([node("busy"), node("idle"), pod("big", on="busy", cpu=3)])
    relay = Relay(plane)
    with relay:
        ui, link = start_ui(plane, relay.kubeconfig, "--vote")
        page = await visit(link)
        await expect(page.locator('[data-node="idle"]')).to_contain_text("0%")
        plane.load([pod("new", on="idle", cpu=1)])
        await expect(page.locator('[data-node="idle"]')).to_contain_text("25%")
        await page.get_by_role("link", name="Vote").click()
        await vote(page, visit, "busy")
        await page.get_by_role("button", name="Deploy a pod").click()
        await expect(page.locator(".landing")).to_contain_text("landed on busy")
        assert ui.stop() == 0
    assert {request.split()[0] for request in relay.requests} == {"GET"}
