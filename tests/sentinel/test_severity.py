import json

from prometheus_client import CollectorRegistry

from tests.sentinel.commands import audit, sentinel
from tests.sentinel.scrapes import Audits, exposition, path_of, reading
from trimtab.sentinel.runner import Result
from trimtab.sentinel.watch import Metrics


def test_each_check_has_a_severity_and_only_critical_ones_page(serve):
    manager = serve()
    manifest = audit("--metrics-url", serve(exposition(30, 1)).url, "-f", "missing", "--alertmanager-url", manager.url)
    severities = {check["name"]: check["severity"] for check in manifest["checks"]}
    assert severities == {"blind": "critical", "burst": "warning", "errors": "warning", "stall": "warning"}
    labels = {each["labels"]["check"]: each["labels"] for each in manager.posts[0]}
    assert {name: (each["severity"], each.get("page")) for name, each in labels.items()} == {
        "blind": ("critical", "true"),
        "burst": ("warning", None),
    }


def test_min_severity_keeps_warnings_in_the_record_and_out_of_the_channels_and_the_exit_code(serve):
    source, hook = serve(exposition(30, 1)), serve()
    flags, env = ["--metrics-url", source.url, "--min-severity=critical"], {"SENTINEL_WEBHOOK_URL": hook.url}
    result = sentinel("audit", *flags, "-o", "json", env=env)
    assert (result.exit_code, json.loads(result.stdout)["status"], hook.posts) == (0, "ALERT", [])
    source.status = 503
    assert sentinel("audit", *flags, env=env).exit_code == 3
    assert [(post["status"], post["severity"]) for post in hook.posts] == [("UNKNOWN", "critical")]


def test_kestra_is_alerting_from_the_least_severity():
    for least, alerting in ("warning", True), ("critical", False):
        flags = ["--metrics-url", path_of("02"), "--state-json={}", "-o", "kestra"]
        outputs = json.loads(sentinel("audit", *flags, env={"MIN_SEVERITY": least}).stdout.strip(":\n"))["outputs"]
        assert (outputs["is_alerting"], outputs["severity"]) == (alerting, "warning")


def test_only_critical_checks_have_a_critical_series():
    registry, audits = CollectorRegistry(), Audits()
    metrics = Metrics(registry)

    def critical(check):
        return registry.get_sample_value("trimtab_sentinel_check_critical", {"check": check})

    metrics.record(Result(audits.at(1, reading(30)), audits.state))
    assert (critical("burst"), critical("blind")) == (None, 0)
    metrics.record(Result(audits.at(2, failures=["down"]), audits.state))
    assert critical("blind") == 1
