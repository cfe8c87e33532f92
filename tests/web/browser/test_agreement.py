"""The page and the reports say what the command line says."""

import json
import re

import pytest
from playwright.async_api import expect
from typer.testing import CliRunner

from tests.web.browser.test_current import figure, go
from tests.web.scenes import NOW, policy_of
from trimtab.cli.app import app
from trimtab.descheduling.policy.reading import parse_policy
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, pod, workload
from trimtab.web.scene import Scene

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]

TAINTS = policy_of(deschedule={"RemovePodsViolatingNodeTaints": {}})


@pytest.fixture
def printed(tmp_path, monkeypatch):
    """Runs a command on the manifests. Each keyword is a policy's file."""
    monkeypatch.chdir(tmp_path)

    def run(manifests, words, **policies):
        for name, document in {"dump": {"kind": "List", "items": manifests}, **policies}.items():
            (tmp_path / name).write_text(json.dumps(document))
        outputs = (CliRunner().invoke(app, [*words.split(), "-f=dump", f"-o={form}"]) for form in ("table", "html"))
        table, html = (each.stdout for each in outputs)
        (tmp_path / "report.html").write_text(html)
        return " ".join(table.split()), (tmp_path / "report.html").as_uri()

    return run


async def test_a_plans_report_has_the_prices_the_filled_nodes_the_limits_and_the_baseline(printed, visit):
    prices = [{"labels": {"size": "large"}, "price": 0.1664}, {"price": 0.0416}]
    table, report = printed(
        [node("large", cpu=16, labels={"size": "large"}), node("small"), *workload("web", ["large"], cpu=1)],
        "plan --steer --allow-outage --policy-config-file=new --baseline=old --max-moves=0",
        new=policy_of(balance={"Consolidate": {"prices": prices}}),
        old=TAINTS,
    )
    assert "It frees 1 node and fills 1 empty one: the price in use falls from 0.166 to 0.0416 (75%)" in table
    page = await visit(report)
    await expect(figure(page, "Price in use")).to_have_text("Price in use0.166 → 0.041675% less")
    await expect(figure(page, "Nodes that can go")).to_have_text("Nodes that can go11 filled instead")
    await expect(page.locator(".node .flag")).to_have_text(["can go", "is filled"])
    await expect(page.locator(".notice.bad").first).to_have_text(re.search(r"Over the limit: .*?\.", table)[0])
    await page.get_by_role("link", name="+1 move").click()
    await expect(page.locator(".baseline tbody tr").first.locator("td")).to_have_text(["Moves", "0", "1", "+1"])
    await expect(page.locator(".planned h3")).to_have_text("Only this policy moves1")


async def test_a_simulations_report_leads_with_its_what_if_and_draws_a_days_cycles_on_a_phone(printed, visit):
    nodes = [node("a", taints=["old:NoSchedule"]), node("b"), node("c")]
    pods = [*workload("web", ["a", "b"], cpu=1), *workload("big", ["c"], cpu=4)]
    table, report = printed(
        nodes + pods, "simulate --policy-config-file=p --cordon=b --scale=default/big=2 --cycles=288", p=TAINTS
    )
    page = await visit(report, viewport={"width": 360, "height": 740})
    changes = ["What if: Cordoned b.", "What if: Scaled default/ReplicaSet/big from 1 to 2."]
    await expect(page.locator(".notice.accent")).to_have_text(changes)
    why = await page.locator(".loss .quiet").inner_text()
    assert "Insufficient cpu" in why and why[:30] in table
    await expect(page.locator(".column").first).to_have_attribute(
        "aria-label", re.compile("^Cycles 1 to 12: upstream 2 ")
    )
    bar = await page.locator(".column .upstream").first.bounding_box()
    assert bar["width"] > 3 and bar["height"] > 50
    await page.get_by_role("link", name="Map").click()
    await expect(page.locator(".notice.accent")).to_have_text(changes)


async def test_pending_pods_are_explained_and_count_neither_before_nor_after(show):
    def only(name):
        return {"nodeSelector": {"pool": name}}

    state = cluster(
        [node(name, cpu=8, labels={"pool": name[0]}) for name in ("a1", "a2", "b", "c")],
        workload("web", ["a1", "a2"], cpu=4, **only("a")),
        pod("large", cpu=6, **only("a")),
        pod("lowly", on="b", cpu="4040m", memory="4100Mi"),
        pod("urgent", cpu=8, priority=10, **only("b")),
        pod("easy", cpu=8, **only("c")),
        pod("huge", cpu=9),
    )
    page = await show(Scene("t", state, Engine(), policy=parse_policy(policy_of(balance={"MakeRoom": {}})), now=NOW))
    await expect(page.locator(".route")).to_have_count(1)
    await expect(figure(page, "Excess load").locator("strong")).to_have_text("0.5 → 50.5")
    for name, words in [
        ("large", re.compile(r"The plan makes room for it on a\d by moving default/web-\d\.")),
        ("easy", "The plan holds room for it on c, before any move."),
        ("huge", "The plan makes no room for it."),
        ("lowly", "victim The scheduler would preempt it for default/urgent, and the plan counts on that."),
    ]:
        await go(page, f"view=explain&pod=default/{name}")
        await expect(page.locator(".fate")).to_have_text(words)
    await expect(page.locator(".explanation")).to_contain_text("4040m cpu · 4100Mi memory")
