"""An audit by hand, with no flags, on the archive of scheduled ones."""

import json

import pytest

from tests.sentinel.commands import audit, sentinel
from tests.sentinel.scrapes import path_of
from trimtab import testing


@pytest.mark.parametrize(("retention", "kept"), [("0", 3), ("365d", 3), ("7d", 2), (None, 2)])
def test_it_deletes_nothing_that_the_scheduled_ones_keep(retention, kept):
    source = "--metrics-url", path_of("02")
    audit(*source, "--now=2025-01-01T00:00:00Z", *([f"--retention={retention}"] if retention else []))
    for day in ("06-01", "06-20"):
        audit(*source, f"--now=2025-{day}T00:00:00Z")
    assert len(json.loads(sentinel("history", "-o", "json").stdout)) == kept


def test_an_outage_that_only_it_saw_reaches_the_channels(serve, tmp_path):
    hook, dump = serve(), tmp_path / "dump.json"
    owner, pod = testing.workload("web", ["a"])

    def run(time, objects, **env):
        dump.write_text(json.dumps([testing.node("a"), owner, *objects]))
        return sentinel("audit", "-f", dump, f"--now=2026-01-01T{time}:00Z", env=env).exit_code

    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": "evicted", "namespace": "default", "uid": "evicted"},
        "involvedObject": {"kind": "Pod", "namespace": "default", "name": "web-abcde"},
        "reportingComponent": "sigs.k8s.io.descheduler",
        "reason": "RemoveDuplicates",
        "action": "Descheduled",
        "type": "Normal",
        "eventTime": "2026-01-01T01:01:00Z",
    }
    assert run("01:00", [pod, event | {"eventTime": "2025-01-01T00:00:00Z"}], SENTINEL_WEBHOOK_URL=hook.url) == 0
    event["metadata"]["uid"] = "again"
    pod["metadata"]["creationTimestamp"] = "2026-01-01T01:01:00Z"
    pod["status"]["conditions"][0]["lastTransitionTime"] = "2026-01-01T01:03:00Z"
    assert run("01:10", [pod, event]) == 1
    assert run("01:20", [pod, event], SENTINEL_WEBHOOK_URL=hook.url) == 0
    told = [(post["event"], [check["name"] for check in post["checks"]]) for post in hook.posts]
    assert told == [("alert", ["outage"]), ("resolved", [])]
