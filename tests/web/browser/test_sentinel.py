import re
import sys
from datetime import timedelta

import pytest
from playwright.async_api import expect

from lab.controlplane import Process
from tests.web.browser.test_current import figure
from tests.web.scenes import NOW
from trimtab.sentinel.archive import locked
from trimtab.sentinel.manifest import Check, Manifest, Status, overall
from trimtab.sentinel.state import new_state

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]

CALM, BURST = Check("burst", Status.NOMINAL, "calm"), Check("burst", Status.ALERT, "too many")
BLIND = Check("blind", Status.UNKNOWN, "no metrics")


def archive_audits(path, cluster, checks_by_age):
    """Ages are in periods of 20 minutes."""
    with locked(path) as archive:
        for age, checks in checks_by_age.items():
            fields = {
                "status": overall(checks),
                "checks": tuple(checks),
                "pods_evicted": None if BLIND in checks else 1,
            }
            time = NOW - age * timedelta(minutes=20)
            archive.save(cluster, new_state(), Manifest(cluster_name=cluster, audit_timestamp=time, **fields))


@pytest.fixture
def archive(tmp_path):
    path = tmp_path / "audits.db"
    usual = {age: [BURST if age in (400, 399) else CALM] for age in range(520, 0, -1) if not 10 < age < 20}
    archive_audits(path, "busy", usual)
    archive_audits(path, "blind", {2: [BLIND, BURST], 1: [BLIND, BURST]})
    archive_audits(path, "stopped", {9 * 72 + age: [CALM] for age in (2, 1, 0)})
    return path


@pytest.fixture
def link(archive, tmp_path):
    """There is no kubeconfig here."""
    flags = [f"--archive={archive}", f"--now={NOW:%Y-%m-%dT%H:%M:%SZ}", "--port=0"]
    ui = Process([sys.executable, "-m", "trimtab", "ui", *flags], tmp_path / "ui.log")
    yield ui.wait_until(lambda: re.search(r"The page is at (\S+)", ui.log()), "the page")[1]
    ui.kill()


async def test_silence_and_blindness_never_pass_for_calm_and_an_alert_has_a_link(archive, link, visit):
    page = await visit(link)
    await expect(page.locator(".top nav a")).to_have_text(["Sentinel"])
    await expect(figure(page, "Audits that alerted")).to_contain_text("2 audits could not see")
    await expect(figure(page, "Evictions").locator("strong")).to_have_text("unknown")
    await expect(page.locator(".notices")).to_have_text(re.compile("^No audit of stopped for 9 days"))
    await page.get_by_role("button", name="stopped SILENT").click()
    await expect(figure(page, "stopped").locator("strong")).to_have_text("SILENT")
    await expect(page.locator(".column").last).to_have_attribute("aria-label", "No audit for 9 days")

    await page.get_by_role("button", name="busy NOMINAL").click()
    await expect(page.locator(".column.gap")).to_have_attribute("aria-label", "No audit for 3 hours")
    await page.get_by_role("link", name="2026-01-26 10:40 UTC").click()
    await page.reload()
    await expect(page.locator(".pair")).to_contain_text(
        re.compile("Audit at 2026-01-26 10:40 UTC.*too many.*ALERTburst2")
    )
    await page.goto(f"{link}#cluster=busy&audit=2026-01-24T18:40:00Z")
    await expect(page.locator(".pair")).to_contain_text("Audit at 2026-01-24 18:40 UTC")

    await page.clock.install()
    await page.reload()
    await page.get_by_role("button", name="2026-01-31 23:00 UTC").click()
    await expect(page.locator(".pair")).to_contain_text("Audit at 2026-01-31 23:00 UTC")
    archive_audits(archive, "busy", {0: [BURST]})
    await page.clock.fast_forward(60_000)
    await expect(figure(page, "busy").locator("strong")).to_have_text("ALERT")
    await expect(page.locator(".pair")).to_contain_text("Audit at 2026-01-31 23:00 UTC")
