from datetime import datetime

import pytest

from tests.descheduling.plans import RESTART, deployment, moved, plan, skips
from trimtab.descheduling.eligibility.windows import WINDOW, outside_window
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plugin import EvictionContext
from trimtab.testing import cluster, node, pod

NIGHTS = "CRON_TZ=Europe/Paris * 2-4 * * MON-FRI"
SHUT, OPEN = {WINDOW: "* 3 1 7 *"}, {WINDOW: "* * * * *"}


@pytest.mark.parametrize(
    ("window", "now", "opens"),
    [
        (NIGHTS, "2026-01-05T00:59:59Z", "2026-01-05T01:00:00Z"),
        (NIGHTS, "2026-01-05T01:00:00Z", None),
        (NIGHTS, "2026-01-05T03:59:59.9Z", None),
        (NIGHTS, "2026-01-09T04:00:00Z", "2026-01-12T01:00:00Z"),
        (NIGHTS, "2026-07-06T00:00:00Z", None),
        (NIGHTS, "2026-07-06T05:00:00+02:00", "2026-07-07T00:00:00Z"),
        ("CRON_TZ=Europe/Paris * 2 * * *", "2026-10-25T01:30:00Z", None),  # the hour that comes twice
        ("@hourly", "2026-01-05T01:00:40Z", None),
        ("@hourly", "2026-01-05T01:01:00Z", "2026-01-05T02:00:00Z"),
    ],
)
def test_a_window_is_open_in_each_minute_that_it_matches(window, now, opens):
    state = cluster(pod("web", on="a", annotations={WINDOW: window}))
    context = EvictionContext(state, datetime.fromisoformat(now), PlanOptions())
    refusal = outside_window(state.pods["default/web"], context)
    assert (refusal and refusal.detail.rpartition(" ")[2]) == opens


def restarted(own=None, workload=None, namespace=None, **options):
    web = deployment("web", ["a"], annotations=own)
    web[0]["metadata"]["annotations"] = workload
    space = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", "annotations": namespace}}
    return plan(cluster(node("a"), node("b"), web, space), RESTART, **options)


@pytest.mark.parametrize("verify", [True, False])
def test_a_policy_heeds_the_nearest_window(verify):
    assert skips(restarted(namespace=SHUT, verify=verify)) == {"web-0": "OutsideWindow"}
    assert moved(restarted(workload=OPEN, namespace=SHUT, verify=verify)) == ["web-0"]
    assert moved(restarted(SHUT, OPEN, verify=verify)) == []


def test_opting_in_to_evictions_opens_no_window():
    assert moved(restarted({"descheduler.alpha.kubernetes.io/evict": "true"}, SHUT)) == []


@pytest.mark.parametrize(
    "text", ["", "nights", "* 25 * * *", "CRON_TZ=Mars/Base * * * * *", "* * 30 2 *", "TZ=../x * * * * *"]
)
def test_a_window_that_cannot_be_read_keeps_the_pod_and_is_warned_of(text):
    made = restarted(workload={WINDOW: text})
    assert skips(made) == {"web-0": "WindowUnreadable"}
    assert "its Deployment web has a trimtab.io/window that cannot be read" in "".join(made.warnings)
