import pytest
from playwright.async_api import expect

from tests.web.scenes import MARKUP, audits, scene
from trimtab.testing import node, pod, workload

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]


def tile(page, name):
    return page.locator(f'[data-node="{name}"]')


async def test_a_plan_is_drawn_before_and_after_with_the_reasons_for_skips(show):
    page = await show(scene())
    await expect(page.locator(".route")).to_have_text("busy → idle")
    await expect(tile(page, "busy")).to_contain_text("75%")
    await expect(page.locator(".arrows g")).to_have_count(1)
    await page.get_by_role("button", name="After").click()
    await expect(tile(page, "busy")).to_contain_text("50%")
    await expect(tile(page, "idle").locator(".pod.here")).to_have_count(1)
    await page.get_by_role("button", name="Skipped").click()
    await expect(page.locator(".rows")).to_contain_text("DisruptionBudget")
    await page.get_by_role("link", name="default/db-0").click()
    await expect(page.locator(".explanation")).to_contain_text("RemovePodsViolatingNodeTaints skips it")


async def test_a_pod_is_explained_with_its_filters_scores_and_victims(show):
    page = await show(scene(pod("urgent", cpu=2, priority=10, nodeSelector={"kubernetes.io/hostname": "busy"})))
    await page.get_by_role("link", name="Explain").click()
    await expect(page.locator(".verdict")).to_have_text("It would preempt 1 pod on busy.")
    await expect(page.locator("tbody")).to_contain_text("default/web-")
    await page.get_by_label("Find a pod").fill("web-1")
    await page.keyboard.press("Enter")
    await expect(page.locator(".verdict")).to_contain_text("it would go to idle")
    await expect(page.locator(".step b")).to_have_text(["All nodes", "TaintToleration", "Feasible"])
    await expect(page.locator(".step .figure")).to_have_text(["3", "\N{MINUS SIGN}1", "2"])
    await expect(page.locator(".score .name")).to_have_text(["idle", "busy"])
    assert await page.locator(".score.chosen .track i").count() > 1


async def test_a_slider_plans_again_and_a_bad_edit_leaves_the_last_good_view(show):
    page = await show(scene(), permissions=["clipboard-read", "clipboard-write"])
    moves = page.locator(".route")
    await expect(moves).to_have_count(1)
    await page.get_by_role("button", name="Tune").click()
    await page.get_by_label("cpu, underused below").fill("70")
    await expect(page.locator(".problem")).to_contain_text("Not applied")
    await expect(moves).to_have_count(1)
    await page.get_by_label("cpu, overused above").fill("80")
    await expect(moves).to_have_count(0)
    await expect(page.locator(".problem")).to_be_hidden()
    await page.get_by_role("button", name="Copy").click()
    await expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert "cpu: 80" in await page.evaluate("navigator.clipboard.readText()")
    await page.get_by_role("button", name="Reset").click()
    await expect(moves).to_have_count(1)


async def test_a_weight_changes_the_scores(show):
    page = await show(scene(explain="default/web-0"))
    await page.get_by_role("button", name="Tune").click()
    await page.get_by_role("slider", name="NodeResourcesFit").press("ArrowRight")
    await expect(page.locator(".legend")).to_contain_text("NodeResourcesFit \N{MULTIPLICATION SIGN}2")
    await expect(page.locator("pre")).to_contain_text("weight: 2")


async def test_markup_stays_text_in_every_view(show):
    page = await show(scene(title=MARKUP, warnings=[MARKUP], audits=audits()[:1], view="plan"))
    await expect(page.locator("h1")).to_have_text(MARKUP)
    await expect(page.locator(".zone h2").first).to_contain_text(MARKUP)
    for place, part in [
        ("node=tainted", ".side"),
        ("view=explain&pod=default/odd", ".chips"),
        ("view=sentinel", ".pair"),
    ]:
        await page.evaluate("place => { location.hash = place }", place)
        await expect(page.locator(part)).to_contain_text(MARKUP)
        assert await page.locator("body img").count() == 0
    assert await page.title() == f"{MARKUP} · trimtab"


async def test_the_keyboard_reaches_a_node_of_a_large_cluster_and_its_pods(show):
    page = await show(scene([node(f"n{n}", zone="a") for n in range(130)]))
    await expect(page.locator(".route")).to_have_count(1)
    await expect(page.locator("button.cell")).to_have_count(133)
    await expect(page.locator('.zones [tabindex="0"]')).to_have_count(1)
    await tile(page, "n0").press("ArrowLeft")
    await expect(tile(page, "busy")).to_be_focused()
    await page.keyboard.press("Enter")
    await expect(page.locator(".side")).to_contain_text("default/web-2")
    await page.keyboard.press("Escape")
    await page.keyboard.press("b")
    await expect(page.get_by_role("button", name="After")).to_have_attribute("aria-pressed", "true")
    await expect(tile(page, "busy")).to_be_focused()
    await page.keyboard.press("/")
    await page.keyboard.type("129\n")
    await expect(page.locator(".side h2")).to_have_text("n129")
    await tile(page, "n129").press("2")
    await expect(page.locator(".verdict")).to_be_visible()


async def test_the_simulation_compares_upstream_with_trimtab(show):
    stuck = workload("stuck", ["tainted"], nodeSelector={"kubernetes.io/hostname": "tainted"})
    page = await show(scene(stuck, view="simulation"))
    await expect(page.locator(".versus", has_text="Stranded").locator(".figure")).to_have_text(["1", "0"])
    await page.get_by_role("button", name="3 cycles").click()
    await expect(page.locator(".column")).to_have_count(3)


async def test_a_tour_goes_from_scene_to_scene(show):
    page = await show(scene(title="One", text="First words", policy=None), scene(title="Two", audits=audits()))
    await expect(page.locator(".story")).to_contain_text("First words")
    await expect(tile(page, "busy")).to_be_visible()
    await page.get_by_role("button", name="Next").click()
    await expect(page.locator("tbody").first).to_contain_text("2 evictions in a cycle")
    await page.get_by_role("button", name="ALERT, 49 evicted").click()
    await expect(page.locator("tbody").first).to_contain_text("ALERT")


async def test_every_view_fits_a_phone_in_the_dark(show):
    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark", "has_touch": True}
    page = await show(scene(audits=audits(), view="vote"), **phone)
    drawn = {"Plan": ".route", "Explain": ".verdict", "Simulation": ".chart", "Sentinel": "tbody", "Vote": ".candidate"}
    for view, part in drawn.items():
        await page.get_by_role("link", name=view, exact=True).tap()
        await expect(page.locator(part).first).to_be_visible()
        assert await page.evaluate("document.documentElement.scrollWidth") == 360, view
    await expect(page.locator("body")).to_have_css("background-color", "rgb(15, 17, 22)")
    await page.get_by_label("Switch between light and dark").tap()
    await expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")


async def test_a_failure_is_told_and_the_view_stays(show):
    page = await show(scene(), at="#scene=9&view=explain&pod=default/web-0")
    await expect(page.locator(".verdict")).to_be_visible()
    await page.route("**/explain", lambda route: route.fulfill(status=500, body="plugin Mine: it broke"))
    await page.get_by_role("link", name="default/odd").click()
    await expect(page.locator(".banner")).to_have_text("plugin Mine: it broke")
    await expect(page.locator(".explanation h2").first).to_have_text("default/web-0")
