import pytest
from playwright.async_api import expect

from tests.web.scenes import MARKUP, NOW, scene
from trimtab.descheduling.rounds import make_plan
from trimtab.testing import node
from trimtab.web.report import render_report

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]


@pytest.mark.parametrize(("more_nodes", "newline"), [(0, "\n"), (130, "\r\n")])
async def test_a_report_opens_from_disk_with_markup_as_text(visit, tmp_path, more_nodes, newline):
    shown = scene([node(f"n{n}", zone="c") for n in range(more_nodes)], title=MARKUP)
    report = tmp_path / "plan.html"
    report.write_text(render_report(shown, make_plan(shown.cluster, shown.policy, shown.engine, NOW)), newline=newline)
    page = await visit(report.as_uri(), offline=True)
    await expect(page.locator(".route")).to_contain_text("busy → ")
    await expect(page.locator("h1")).to_have_text(MARKUP)
    await expect(page.locator(".zone h2").first).to_contain_text(MARKUP)
    await page.locator('[data-node="busy"]').press("Enter")
    await expect(page.locator(".gauges")).to_contain_text("75% → 50%")
    await page.locator('[data-node="tainted"]').press("Enter")
    await expect(page.locator(".side")).to_contain_text("default/db-0")
    assert await page.locator("body img").count() == 0
