"""Against a real Alertmanager and a real Prometheus."""

import json
import urllib.request
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest

from lab.controlplane import free_port
from lab.controlplane.process import Process
from tests.sentinel.commands import audit, firing
from tests.sentinel.scrapes import real

pytestmark = pytest.mark.live


def get(url):
    with suppress(OSError), urllib.request.urlopen(url, timeout=60) as answer:
        return json.load(answer)


@pytest.fixture
def start(program, tmp_path):
    processes = []

    def run(name, config, *flags):
        (tmp_path / "config.yaml").write_text(json.dumps(config))
        address = f"127.0.0.1:{free_port()}"
        command = [program(name), f"--config.file={tmp_path}/config.yaml", f"--web.listen-address={address}", *flags]
        processes.append(Process(command, tmp_path / "log"))
        return processes[-1], f"http://{address}"

    yield run
    for process in processes:
        process.kill()


def test_alertmanager_shows_the_alert_fire_and_resolve(start, serve, tmp_path):
    receiver, source = serve(), serve(real("02"))
    config = {
        "route": {"receiver": "test", "group_wait": "0s", "group_interval": "100ms"},
        "receivers": [{"name": "test", "webhook_configs": [{"url": receiver.url}]}],
    }
    process, url = start("prometheus-alertmanager", config, f"--storage.path={tmp_path}", "--cluster.listen-address=")
    process.wait_until(lambda: get(f"{url}/api/v2/status"), "Alertmanager")
    flags = ["--metrics-url", source.url, "--alertmanager-url", url, "--cluster", "prod", "--window", "1ms"]

    assert audit(*flags)["status"] == "ALERT"
    (alert,) = get(f"{url}/api/v2/alerts")
    assert (alert["labels"]["cluster"], alert["labels"]["check"]) == ("prod", "burst")
    assert "91 evictions in one cycle (limit 25)" in alert["annotations"]["description"]
    assert datetime.fromisoformat(alert["endsAt"]) > datetime.now(UTC) + timedelta(hours=1)
    process.wait_until(lambda: receiver.posts, "the alert to be passed on")

    source.body = real("03")
    assert audit(*flags)["status"] == "NOMINAL"
    assert get(f"{url}/api/v2/alerts") == []
    process.wait_until(lambda: receiver.posts[-1]["status"] == "resolved", "the resolution to be passed on")


def test_prometheus_gives_the_true_counts_through_a_restart_and_an_outage(start, serve, tmp_path):
    def exposed(handler):
        handler.answer(target.status, real(showing), {"Content-Type": "text/plain; version=0.0.4"})

    showing, target = "02", serve(exposed)
    job = {"job_name": "descheduler", "static_configs": [{"targets": [target.url.removeprefix("http://")]}]}
    config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}
    process, url = start("prometheus", config, f"--storage.tsdb.path={tmp_path}/data")

    def audit_once(condition, *flags):
        # An audit asks about the last whole second.
        def recorded():
            answer = get(f"{url}/api/v1/query?query={quote(condition)}&time={int(datetime.now(UTC).timestamp())}")
            return answer and answer["data"]["result"]

        process.wait_until(recorded, condition)
        return audit("--prometheus-url", url, *flags)

    found = []
    for showing, total in (("02", 91), ("03", 140), ("04", 16)):  # noqa: B007
        manifest = audit_once(f"sum(descheduler_pods_evicted) == {total}", "--prometheus-selector", 'job="descheduler"')
        found.append((manifest["pods_evicted"], manifest["strategy_runs"]))
    assert found == [(91, 1), (49, 3), (16, 1)]
    assert "--prometheus-selector" in firing(audit_once("up", "--prometheus-selector", 'job="other"'))["blind"]
    assert "parse error" in firing(audit_once("up", "--prometheus-selector", "job="))["blind"]
    target.status = 503
    assert "cannot scrape descheduler/127.0.0.1" in firing(audit_once("up == 0"))["blind"]
