import re
import sys
from datetime import timedelta

import pytest
from playwright.async_api import expect

from lab.controlplane import Process
from tests.web.browser.test_current import figure
from tests.web.scenes import MARKUP, NOW, scene
from trimtab.sentinel.archive import locked, record
from trimtab.sentinel.disruptions.record import Disruption, Downtime, Period
from trimtab.sentinel.manifest import Check, Manifest, Status, overall
from trimtab.sentinel.state import new_state

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]

CALM, BURST = Check("burst", Status.NOMINAL, "calm"), Check("burst", Status.ALERT, "too many")
BLIND = Check("blind", Status.UNKNOWN, "no metrics")
HARM = Check("harm", Status.ALERT, "short of pods")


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


def archive_history(path, minutes_ago, checks=lambda _: [CALM], period=None):
    """With a period, the audits are those of a `watch`."""
    with locked(path) as archive:
        for age in minutes_ago:
            time, made = NOW - timedelta(minutes=age), tuple(checks(age))
            schedule = {"next_audit": time + timedelta(minutes=period), "period_seconds": 60 * period} if period else {}
            fields = {"status": overall(made), "checks": made, "pods_evicted": 3, **schedule}
            archive.save("prod", new_state(), Manifest(cluster_name="prod", audit_timestamp=time, **fields))


def alert_rows(page):
    return page.locator(".card", has=page.get_by_role("heading", name="Alerts")).locator("tbody tr")


async def test_audits_by_hand_are_no_schedule(show, tmp_path):
    archive_history(tmp_path / "a.db", [300, 299.5, 290, 240, 200], lambda _: [BURST])
    page = await show(scene(archive=tmp_path / "a.db", view="sentinel"))
    await expect(figure(page, "prod").locator("strong")).to_have_text("ALERT")
    await expect(page.locator(".column.gap")).to_have_count(0)
    await expect(alert_rows(page)).to_have_text([re.compile("not over.*burst5$")])


@pytest.mark.parametrize("width", [1366, 390])
async def test_a_new_schedule_leaves_every_bar_in_sight_above_a_time_axis(show, tmp_path, width):
    archive_history(tmp_path / "a.db", range(2100, 100, -20), period=20)
    archive_history(tmp_path / "a.db", range(100, -1, -5), period=5)
    page = await show(scene(archive=tmp_path / "a.db", view="sentinel"), viewport={"width": width, "height": 800})
    await expect(page.locator("button.column")).to_have_count(121)
    await expect(page.locator(".column.gap")).to_have_count(0)
    assert await page.locator("i.audit:not(.swatch)").evaluate_all(
        "all => all.every((e) => e.getBoundingClientRect().width > 1)"
    )
    await expect(page.locator(".tick")).to_have_text(["13:0001-30", "02:2001-31", "15:4001-31", "00:0002-01"])


async def test_each_check_is_followed_by_itself_however_long(show, tmp_path):
    def checks(age):
        return [BURST if age <= 720 or age == 722 else CALM, *([HARM] if age in (300, 299, 297) else [])]

    archive_history(tmp_path / "a.db", range(725, 0, -1), checks, period=1)
    page = await show(scene(archive=tmp_path / "a.db", view="sentinel"))
    rows = ["12:00 UTCnot over.*burst720$", "19:03 UTC.*harm1$", "19:00 UTC.*criticalharm2$", "11:58 UTC.*burst1$"]
    await expect(alert_rows(page)).to_have_text([re.compile(each) for each in rows])

    for malformed in "yesterday", "2026-02-30T00:00:00Z", "2026-01-31T12:00:00", "0000-01-01T00:00:00Z":
        await page.evaluate("(at) => { location.hash = `view=sentinel&cluster=prod&audit=${at}` }", malformed)
        await page.reload()
        await expect(page.locator(".pair")).to_contain_text("The archive holds no such audit.")
        await expect(alert_rows(page)).to_have_count(4)


async def test_disruptions_are_listed_as_text_with_the_times_that_nobody_watched(show, tmp_path):
    archive_history(path := tmp_path / "a.db", [0])
    fields = {"pod": "shop/web-1", "workload": "shop/Deployment/web", "node": "a", "witnessed": True}
    drained = Disruption(id="1", time=NOW - timedelta(minutes=50), actor=MARKUP, **fields)
    drained = drained.with_outages([Downtime("shop/Deployment/web"), Downtime("shop/Service/web")], NOW)
    surged = Disruption(id="2", time=NOW - timedelta(minutes=5), actor="trimtab", **fields).with_outages([], NOW)
    periods = [
        Period(NOW - timedelta(minutes=90), NOW - timedelta(minutes=40)),
        Period(NOW - timedelta(minutes=30), NOW),
    ]
    record(path, "prod", [drained, surged], periods)
    page = await show(scene(archive=path, view="sentinel"))
    rows = page.locator(".disruptions tbody tr")
    await expect(rows.first).to_contain_text(f"{MARKUP}eviction50 minutes and still downService/web")
    await expect(rows.last).to_have_text("2026-01-31 23:55 UTCshop/web-1Deployment/web on atrimtabevictionno")
    await expect(page.locator(".disruptions")).to_contain_text("not followed for 10 minutes from 2026-01-31 23:20 UTC.")
