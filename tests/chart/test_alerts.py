"""`promtool test rules` on the rendered rules: each alert fires on some series and stays quiet on others."""

import re

from lab.chart.helm import CHART, NAMESPACE
from tests.chart.releases import EVERYTHING, rule_groups

D, N, S = "trimtab_descheduler_", "trimtab_interceptor_", "trimtab_sentinel_"
UP = "up 1x60"

# By component and alert: the histories that fire it after an hour, and those that do not. A history is its series, with
# one sample a minute in promtool's notation.
CASES = {
    "descheduler": {
        "TrimtabDeschedulerDown": (
            [["up 1x40 0x20"], ["up 1x30"]],
            [[UP], ["up 1x55 0x5"], [UP, 'up{instance="b"} 0x60']],
        ),
        "TrimtabDeschedulerNoLeader": (
            [[f"{D}leader 1x40 0x20"]],
            [[f"{D}leader 0x60", f'{D}leader{{instance="b"}} 1x60'], [f"{D}leader 1x56 0x4"]],
        ),
        "TrimtabDeschedulerStalled": (
            [[UP, f"{D}last_cycle_timestamp_seconds 600x60"], [UP, f"{D}last_cycle_timestamp_seconds 0x60"]],
            [
                [UP, f"{D}last_cycle_timestamp_seconds 0+60x60"],
                [UP, f"{D}last_cycle_timestamp_seconds 0+60x45 0x15"],  # restarted
                ["up _x45 1x15", f"{D}last_cycle_timestamp_seconds _x45 0x15"],  # just installed
            ],
        ),
        "TrimtabDeschedulerErrors": (
            [[f'{D}errors_total{{cause="api"}} 0x40 3x20']],
            [[f'{D}errors_total{{cause="api"}} 3x60'], [f'{D}errors_total{{cause="budget"}} 0+1x60']],
        ),
        "TrimtabPolicyBroken": ([[f"{D}policy_valid 1x50 0x10"]], [[f"{D}policy_valid 0x50 1x10"]]),
        "TrimtabEvictionBurst": (
            [
                [f'{D}evictions_total{{result="success"}} 0x50 51x10'],
                [f'{D}evictions_total{{result="success"}} _x50 51x10'],  # all before the first scrape
                [f'{D}evictions_total{{result="success"}} 900x50 51x10'],  # all since a restart
            ],
            [
                [f'{D}evictions_total{{result="success"}} 0x50 50x10'],
                [f'{D}evictions_total{{result="success"}} 900x25 _x25 900x10'],  # an outage of Prometheus
                [f'{D}evictions_total{{result="dry_run"}} 0+50x60'],
            ],
        ),
        "TrimtabEvictionsFailing": (
            [[f'{D}evictions_total{{result="error"}} 0x50 3x10']],
            [[f'{D}evictions_total{{result="error"}} 9x50 11x10']],
        ),
        "TrimtabLandingsMissed": (
            [[f'{D}landings_total{{result="missed"}} 0x20 3x40']],
            [[f'{D}landings_total{{result="missed"}} 0x20 2x40', f'{D}landings_total{{result="elsewhere"}} 0+1x60']],
        ),
        "TrimtabReplacementNotReady": ([[f"{D}unrecovered_total 0x50 1x10"]], [[f"{D}unrecovered_total 0x10 1x50"]]),
        "TrimtabBrakeSet": (
            [[f'{D}brake{{reason="failures"}} 0x59 1', f'{D}brake{{reason="failures", instance="b"}} 0x60']],
            [[f'{D}brake{{reason="paused"}} 1x55 0x5']],
        ),
        "TrimtabSurgesRolledBack": (
            [[f'{D}surges_total{{result="rolled_back"}} 0x20 3x40']],
            [[f'{D}surges_total{{result="rolled_back"}} 0x20 2x40', f'{D}surges_total{{result="completed"}} 0+1x60']],
        ),
        "TrimtabSteeringFailing": (
            [[f'{D}steered_total{{result="{result}"}} 0x20 3x40'] for result in ("not_called", "missed")],
            [[f'{D}steered_total{{result="missed"}} 0x20 2x40', f'{D}steered_total{{result="landed"}} 0+1x60']],
        ),
        "TrimtabPodsGated": ([[f"{D}pods_gated 0x50 1x10"]], [[f"{D}pods_gated 1x56 0 1x3"]]),
        "TrimtabPodsReleased": ([[f"{D}pods_released 0x20 1x40"]], [[f"{D}pods_released 0x40 9x20"]]),
    },
    "interceptor": {
        "TrimtabInterceptorDown": (
            [[f"{N}protecting 1x40 0x20"], [f"{N}protecting 1x30"]],
            [[f"{N}protecting 1x55 0x5"], [f"{N}protecting 0x60", f'{N}protecting{{instance="b"}} 1x60']],
        ),
        "TrimtabInterceptorGaveUp": (
            [[f'{N}evictions_total{{outcome="timed_out"}} 0x50 1x10']],
            [
                [
                    f'{N}evictions_total{{outcome="timed_out"}} 0x20 1x40',
                    f'{N}evictions_total{{outcome="replaced"}} 0+1x60',
                ]
            ],
        ),
    },
    "scheduler": {
        "TrimtabSchedulerDown": ([["up 1x50 0x10"]], [[UP]]),
        "TrimtabSchedulerNoLeader": (
            [["leader_election_master_status 1x50 0x10"]],
            [["leader_election_master_status 0x60", 'leader_election_master_status{instance="b"} 1x60']],
        ),
        "TrimtabSchedulerErrors": (
            [['scheduler_schedule_attempts_total{result="error"} 0+1x60']],
            [['scheduler_schedule_attempts_total{result="error"} 0x57 9x3']],
        ),
        "TrimtabSchedulerBacklog": (
            [['scheduler_pending_pods{queue="active"} 60x60', "trimtab_scheduler_bindings_in_flight 60x60"]],
            [
                ['scheduler_pending_pods{queue="active"} 0x55 900x5', "trimtab_scheduler_bindings_in_flight 0x60"],
                ['scheduler_pending_pods{queue="unschedulable"} 900x60', "trimtab_scheduler_bindings_in_flight 0x60"],
            ],
        ),
        "TrimtabSchedulerUnreadableObjects": (
            [["trimtab_scheduler_unreadable_objects 1x60"]],
            [["trimtab_scheduler_unreadable_objects 0x60"]],
        ),
    },
    "sentinel": {
        "TrimtabSentinelDown": ([["up 1x40 0x20"]], [[UP]]),
        "TrimtabSentinelLate": (
            [[f"{S}next_audit_timestamp_seconds 1200x60"], [f"{S}next_audit_timestamp_seconds 0x60"]],
            [[f"{S}next_audit_timestamp_seconds 1200x20 2400x20 3600x20"]],
        ),
        "TrimtabSentinelBlind": (
            [[f'{S}check_firing{{check="blind"}} 0x20 1x40']],
            [[f'{S}check_firing{{check="blind"}} 0x40 1x20', f'{S}check_firing{{check="burst"}} 1x60']],
        ),
        "TrimtabSentinelHarm": (
            [[f'{S}check_critical{{check="outage"}} 0x57 1x3']],
            [[f'{S}check_firing{{check="burst"}} 1x60', f'{S}check_critical{{check="blind"}} 1x60']],
        ),
        "TrimtabSentinelCheckFiring": (
            [[f'{S}check_firing{{check="burst"}} 0x57 1x3']],
            [[f'{S}check_firing{{check="burst"}} 1x40 0x20', f'{S}check_firing{{check="blind"}} 1x60']],
        ),
        "TrimtabSentinelUndelivered": (
            [[f'{S}undelivered_notifications{{channel="slack"}} 0x20 1x40']],
            [[f'{S}undelivered_notifications{{channel="slack"}} 0x40 1x20']],
        ),
    },
}


def series(component, line):
    name, labels, values = re.fullmatch(r"(\w+)(?:\{(.*)\})? (.*)", line).groups()
    return {"series": f'{name}{{job="trimtab-{component}", namespace="{NAMESPACE}", {labels or ""}}}', "values": values}


def case(component, alert, history, fires):
    firing = f'count(ALERTS{{alertname="{alert}", alertstate="firing"}}) or vector(0)'
    return {
        "name": f"{alert} on {history}",
        "interval": "1m",
        "input_series": [series(component, line) for line in history],
        "promql_expr_test": [{"expr": firing, "eval_time": "1h", "exp_samples": [{"value": int(fires)}]}],
    }


def names(objects):
    return [rule["alert"] for group in rule_groups(objects) for rule in group["rules"]]


def test_each_alert_fires_and_stays_quiet(everything, promtool):
    assert names(everything) == [alert for alerts in CASES.values() for alert in alerts]
    tests = [
        case(component, alert, history, fires)
        for component, alerts in CASES.items()
        for alert, outcomes in alerts.items()
        for fires, histories in zip((True, False), outcomes, strict=True)
        for history in histories
    ]
    promtool(rule_groups(everything), tests)


def test_a_set_brake_is_one_alert_that_names_its_causes(everything, promtool):
    history = [
        UP,
        f"{D}leader 1x60",
        f"{D}last_cycle_timestamp_seconds 0+60x60",
        f'{D}cycles_total{{result="braked"}} 0+1x60',
        f'{D}cycles_total{{result="unrecovered"}} 1x60',
        f'{D}brake{{reason="failures"}} 1x60',
        f'{D}brake_cause{{kind="node", name="a"}} 1x60',
        f'{D}brake_cause{{kind="workload", name="shop/Deployment/web"}} 1x60',
    ]
    test = case("descheduler", "TrimtabBrakeSet", history, True)
    test["promql_expr_test"].append(
        {"expr": 'count(ALERTS{job="trimtab-descheduler"})', "eval_time": "1h", "exp_samples": [{"value": 1}]}
    )
    summary = "The brake is set (failures), so nothing is evicted. Cause: node a. Cause: workload shop/Deployment/web."
    labels = {"severity": "warning", "job": "trimtab-descheduler", "namespace": NAMESPACE, "reason": "failures"}
    annotations = {"summary": summary, "runbook": "docs/operations.md#trimtabbrakeset"}
    expected = [{"exp_labels": labels, "exp_annotations": annotations}]
    test["alert_rule_test"] = [{"alertname": "TrimtabBrakeSet", "eval_time": "1h", "exp_alerts": expected}]
    promtool(rule_groups(everything), [test])


def test_each_alert_has_a_runbook_entry(everything):
    manual = (CHART.parents[1] / "docs" / "operations.md").read_text()
    assert re.findall(r"^### (Trimtab\w+)$", manual, re.MULTILINE) == names(everything)


def test_an_alert_can_be_turned_off(helm, everything):
    fewer = helm.render(
        EVERYTHING | {"interceptor": True, "prometheusRule": {"enabled": True, "disabled": ["TrimtabEvictionBurst"]}}
    )
    assert set(names(everything)) - set(names(fewer)) == {"TrimtabEvictionBurst"}


def test_a_cronjob_is_not_reported_as_down(helm):
    assert not [name for name in names(helm.render(EVERYTHING | {"kind": "CronJob"})) if "Descheduler" in name]
