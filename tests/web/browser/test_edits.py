"""The sliders are all there, and no edit is lost without a word."""

import pytest
from playwright.async_api import expect

from lab.controlplane import free_port
from tests.web.scenes import policy_of, scene
from trimtab.descheduling.policy.reading import parse_policy
from trimtab.web.addresses import Listening
from trimtab.web.serving import serve_page

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]


async def test_an_edit_outlives_a_lost_connection_and_a_reload_but_not_its_slider(visit):
    listening = Listening(port=free_port())
    async with serve_page([scene()], listening) as links:
        page = await visit(links.page)
        moves, edits = page.locator(".route"), page.locator(".notice.accent")
        await expect(moves).to_have_count(1)
        await page.get_by_role("button", name="Tune").click()
        await page.context.set_offline(True)
        await page.get_by_label("cpu, overused above").fill("80")
        await expect(page.locator(".problem")).to_contain_text("Not applied yet: cannot reach the server")
        await page.context.set_offline(False)
        await expect(moves).to_have_count(0)
        await page.reload()
        await expect(edits).to_contain_text("cpu, overused above 50% → 80%")
        await expect(page.get_by_label("cpu, overused above")).to_have_value("80")
        await expect(page.get_by_role("button", name="Moves")).to_have_text("Moves0")
    async with serve_page([scene(policy=parse_policy(policy_of(balance={"Consolidate": {}})))], listening):
        await expect(edits).to_contain_text("these edits were dropped: cpu, overused above 80%")
        await expect(page.locator(".sliders fieldset").first.locator("label")).to_have_text(
            ["cpu, underused below50%", "memory, underused below50%", "cpu, fill up to100%", "memory, fill up to100%"]
        )
