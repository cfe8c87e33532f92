import pytest
from playwright.async_api import expect

from tests.web.scenes import MARKUP, NOW
from trimtab.analysis.report.survey import Survey
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, workload
from trimtab.web.report import render_report
from trimtab.web.scene import Scene

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]


@pytest.mark.parametrize("served", [True, False])
async def test_the_report_leads_to_what_a_zone_and_a_node_take_down(show, visit, tmp_path, served):
    state = cluster(node("a1", zone="a"), node("b1", zone="b"), workload(MARKUP, ["a1", "a1"]))
    if served:
        page = await show(Scene("t", state, Engine(), now=NOW, reports=True), at="#view=report")
    else:
        report = Survey(state, Engine(), NOW).report().to_document()
        (tmp_path / "r.html").write_text(render_report(Scene("t", state, Engine(), now=NOW, report=report)))
        page = await visit((tmp_path / "r.html").as_uri(), offline=True)
    await expect(page.locator(".finding").first).to_contain_text(f"{MARKUP}Both Ready pods are on the node a1.")
    await expect(page.locator(".finding pre").first).to_contain_text("--print-policy spread")
    await page.locator('[data-key="zone/a"]').click()
    await expect(page.locator(".side")).to_contain_text(f"If this zone is lostGoes dark (1)default/ReplicaSet/{MARKUP}")
    await page.locator('[data-node="b1"]').press("Enter")
    await expect(page.locator(".side")).to_contain_text("If this node is lostNothing goes down")
    assert await page.locator("body img").count() == 0
