import pytest
from playwright.async_api import expect

from tests.descheduling.plans import TAINTS, deployment, one_round, policy, retiring, whole_cycle
from tests.web.scenes import MARKUP, NOW, scene
from trimtab.descheduling.options import PlanOptions
from trimtab.scheduling.engine import Engine
from trimtab.testing import budget, cluster, node, workload
from trimtab.web.report import render_report
from trimtab.web.scene import Scene

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]


@pytest.mark.parametrize(("more_nodes", "newline"), [(0, "\n"), (130, "\r\n")])
async def test_a_report_opens_from_disk_with_markup_as_text(visit, tmp_path, more_nodes, newline):
    shown = scene([node(f"n{n}", zone="c") for n in range(more_nodes)], title=MARKUP)
    report = tmp_path / "plan.html"
    report.write_text(render_report(shown, one_round(shown.cluster, shown.policy, shown.engine, NOW)), newline=newline)
    page = await visit(report.as_uri(), offline=True)
    await expect(page.locator(".route")).to_contain_text("busy → ")
    await expect(page.locator("h1")).to_have_text(MARKUP)
    await expect(page.locator(".zone h2").first).to_contain_text(MARKUP)
    await page.locator('[data-node="busy"]').press("Enter")
    await expect(page.locator(".gauges")).to_contain_text("75% → 50%")
    await page.locator('[data-node="tainted"]').press("Enter")
    await expect(page.locator(".side")).to_contain_text("default/db-0")
    assert await page.locator("body img").count() == 0


async def test_a_report_shows_the_rounds_that_follow(visit, tmp_path):
    state = cluster(retiring("a"), node("b"), workload("web", ["a"] * 3, cpu=1), budget("web", allowed=1))
    shown, report = Scene("rounds", state, Engine(), now=NOW), tmp_path / "plan.html"
    report.write_text(render_report(shown, whole_cycle(state, policy(TAINTS), shown.engine, NOW)))
    page = await visit(report.as_uri(), offline=True)
    await expect(page.locator(".route")).to_have_count(3)
    await expect(page.locator(".stats")).to_contain_text("3 rounds · 0 pods skipped")
    await page.locator('[data-node="a"]').press("Enter")
    await expect(page.locator(".gauges")).to_contain_text("75% → 0%")


async def test_a_report_has_the_brake_on_top_and_says_how_each_pod_moves(visit, tmp_path):
    state = cluster(retiring("a"), node("b"), deployment("web", ["a"]), workload("bare", ["a"]))
    shown, report = Scene("ways", state, Engine(), now=NOW, brake="The brake is set"), tmp_path / "plan.html"
    plan = whole_cycle(state, policy(TAINTS), shown.engine, NOW, PlanOptions(surge=True, steer=True, allow_outage=True))
    report.write_text(render_report(shown, plan))
    page = await visit(report.as_uri(), offline=True)
    web, bare = (page.locator(".planned li", has_text=f"default/{name}-0") for name in ("web", "bare"))
    await expect(web.locator(".tag")).to_have_text(["surge", "steered"])
    await expect(bare.locator(".tag")).to_have_text(["evict", "outage", "steered"])
    await expect(bare).to_contain_text("No surge: it belongs to no Deployment")
    await expect(page.locator(".notices > *").first).to_have_text("The brake is set")
    await expect(page.locator(".notices summary")).to_contain_text("accepted by --allow-outage")
    for word, pods in (("outage", ["default/bare-0"]), ("surge", ["default/web-0"]), (plan.moves[0].uid, [])):
        await page.get_by_label("Filter the plan").fill(word)
        await expect(page.locator(".planned li > .bar > .name")).to_have_text(pods)


async def test_a_report_shows_the_plans_own_risks(visit, tmp_path):
    state = cluster(retiring("a"), node("b"), workload("sum", ["a", "b"], kind="Job"))
    shown, report = Scene("work", state, Engine(), now=NOW), tmp_path / "plan.html"
    report.write_text(
        render_report(shown, whole_cycle(state, policy(TAINTS), shown.engine, NOW, PlanOptions(move_jobs=True)))
    )
    page = await visit(report.as_uri(), offline=True)
    await expect(page.locator(".notices summary")).to_have_text("Losing unfinished work (1 pod).")
