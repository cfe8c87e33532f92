"""No alert is lost while the archive or a source is away."""

from datetime import datetime, timedelta

import pytest

from tests.sentinel.commands import audit
from tests.sentinel.scrapes import exposition
from trimtab.sentinel import runner
from trimtab.sentinel.archive import ArchiveError
from trimtab.sentinel.notify.channels import webhook
from trimtab.sentinel.sources.metrics import MetricsSource


@pytest.fixture
def scene(serve, tmp_path, monkeypatch):
    class Scene:
        source, hook = serve(exposition(30, 1)), serve(status=503)

        def sentinel(self):
            metrics, channels = MetricsSource([self.source.url]), [webhook(self.hook.url, None)]
            return runner.Sentinel("prod", metrics=metrics, channels=channels, archive=tmp_path / "a.db")

        async def audit_while_busy(self, sentinel, *carried):
            def busy(*_):
                raise ArchiveError("another audit has held it")

            with monkeypatch.context() as patch:
                patch.setattr(runner, "locked", busy)
                return await sentinel.audit(*carried)

        def heard(self):
            return [post["status"] for post in self.hook.posts]

    return Scene()


@pytest.mark.parametrize(
    ("restarted", "status_while_busy", "heard"),
    [
        (False, 200, ["ALERT", "UNKNOWN", "NOMINAL"]),
        (False, 503, ["ALERT", "UNKNOWN", "NOMINAL"]),
        (True, 503, ["ALERT", "UNKNOWN", "NOMINAL"]),
        (True, 200, ["UNKNOWN", "ALERT", "NOMINAL"]),
    ],
)
async def test_a_waiting_alert_outlasts_a_busy_archive_and_arrives_once(scene, restarted, status_while_busy, heard):
    sentinel = scene.sentinel()
    await sentinel.audit()
    sentinel = scene.sentinel() if restarted else sentinel
    scene.hook.status = status_while_busy
    await scene.audit_while_busy(sentinel)
    scene.hook.status = 200
    await sentinel.audit()
    await sentinel.audit()
    assert scene.heard() == heard
    assert scene.hook.posts[-1]["resolved_checks"] == ["archive", "burst"]


async def test_a_carried_alert_outlasts_a_busy_archive(scene):
    state = (await scene.sentinel().audit()).state
    scene.hook.status = 200
    await scene.audit_while_busy(scene.sentinel(), state)
    assert scene.heard() == ["ALERT", "UNKNOWN"]


def test_alertmanager_hears_of_a_firing_check_for_as_long_as_the_sentinel_is_blind(serve):
    source, manager = serve(exposition(30, 1)), serve()
    for source.status in (200, 503, 503, 200):
        audit("--metrics-url", source.url, "--alertmanager-url", manager.url)

    def lasts(alert):
        return datetime.fromisoformat(alert["endsAt"]) - datetime.fromisoformat(alert["startsAt"]) > timedelta(hours=1)

    lasting = [{alert["labels"]["check"]: alert for alert in post if lasts(alert)} for post in manager.posts]
    assert [sorted(each) for each in lasting] == [["burst"], ["blind", "burst"], ["blind", "burst"], []]
    assert lasting[2]["burst"]["labels"] == lasting[0]["burst"]["labels"]
    assert "30 evictions in one cycle" in lasting[2]["burst"]["annotations"]["description"]
