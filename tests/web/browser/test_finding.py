"""From a figure or a name to the thing itself, and back."""

import pytest
from playwright.async_api import expect

from tests.web.browser.test_current import figure
from tests.web.scenes import scene
from trimtab.testing import budget, node, pod, workload

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]


async def test_the_figures_lead_to_the_nodes_behind_them_in_a_list_that_sorts(show):
    page = await show(scene([node(f"n{n}") for n in range(300)], pod("half", on="n7", cpu=2, memory="10Gi")))
    names = page.locator(".node-table tbody .name")
    await expect(figure(page, "Fullest node")).to_have_text("Fullest node75% → 62%busy → n7")
    await figure(page, "Fullest node").locator("strong a").click()
    await expect(names.nth(1)).to_have_text("n7")
    await page.get_by_role("link", name="Memory", exact=True).click()
    await expect(names.first).to_have_text("n7")
    await page.get_by_role("link", name="Memory").click()
    await expect(page.locator("th[aria-sort=ascending]")).to_have_text("Memory")
    await expect(names.first).to_have_text("busy")
    await figure(page, "Rule violations").get_by_role("link").click()
    await expect(names.first).to_have_text("tainted")
    await names.first.click()
    await expect(page.locator(".side h2")).to_have_text("tainted")
    await page.get_by_role("button", name="203 more").click()
    await expect(names).to_have_count(200)
    await page.get_by_role("link", name="1 pod skipped").click()
    await expect(page.locator(".planned")).to_contain_text("DisruptionBudget")
    await expect(page.locator(".map")).to_be_visible()


async def test_names_are_told_apart_and_found_exactly(show):
    eks = [node(f"ip-10-0-{n}-17.eu-west-1.compute.internal", zone="eks") for n in (1, 2)]
    page = await show(scene(eks, node("10.0.0.1"), node("twin.a"), node("twin.b"), pod("web-10")), at="#node=nope")
    await expect(page.locator(".zone", has_text="eks").locator(".name")).to_have_text(["ip-10-0-1-17", "ip-10-0-2-17"])
    await expect(page.locator(".zone", has_text="No zone").locator(".name")).to_have_text(
        ["10.0.0.1", "twin.a", "twin.b"]
    )
    await expect(page.locator(".side")).to_contain_text("There is no such node")
    await expect(page.locator(".banner")).to_be_hidden()
    await page.get_by_role("link", name="Close").click()
    await page.get_by_label("Filter the plan").fill("db-0")
    await page.get_by_role("button", name="See 1 under Skipped").click()
    await page.get_by_role("link", name="default/db-0").click()
    await page.get_by_label("Find a pod").fill("default/web-1")
    await page.keyboard.press("Enter")
    await expect(page.locator(".explanation h2").first).to_have_text("default/web-1")


@pytest.mark.parametrize("width", [1280, 390])
async def test_back_returns_to_the_place_in_the_list(show, width):
    kept = scene(workload("kept", ["tainted"] * 40, cpu="10m"), budget("kept", allowed=0))
    page = await show(kept, at="#list=Skipped", viewport={"width": width, "height": 720})
    row = page.locator(".planned li", has_text="default/kept-35")
    top = """document.querySelector('.planned [data-key="pod/default/kept-35"]').getBoundingClientRect().top"""
    for link, sign in (("tainted", ".gauges"), ("default/kept-35", ".verdict")):
        await row.get_by_role("link", name=link).hover()
        place = await page.evaluate(top)
        await row.get_by_role("link", name=link).click()
        await expect(page.locator(sign)).to_be_visible()
        await page.go_back()
        await expect(row).to_be_in_viewport()
        assert await page.evaluate(top) == pytest.approx(place, abs=1)
