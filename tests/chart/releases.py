"""Values for the tests, and ways to look into what they render."""

import json

ON = {"enabled": True}
EVERYTHING = dict.fromkeys(("scheduler", "sentinel", "ui", "serviceMonitor", "prometheusRule", "dashboards"), ON)

# What a user of upstream's chart may have set.
UPSTREAM = {
    "schedule": "0 3 * * *",
    "timeZone": "Europe/Paris",
    "successfulJobsHistoryLimit": 0,
    "ttlSecondsAfterFinished": 600,
    "cmdOptions": {"v": 3, "logging-format": "json"},
    "leaderElection": {"enabled": True, "leaseDuration": "15s", "renewDeadline": "10s", "retryPeriod": "2s"},
    "serviceAccount": {"name": "descheduler", "annotations": {"example.com/role": "none"}},
    "resources": {"limits": {"memory": "256Mi"}},
    "tolerations": [{"key": "system", "operator": "Exists"}],
    "deschedulerPolicy": {
        "maxNoOfPodsToEvictTotal": 1000000,
        "profiles": [
            {
                "name": "taints",
                "pluginConfig": [{"name": "RemovePodsViolatingNodeTaints"}],
                "plugins": {"deschedule": {"enabled": ["RemovePodsViolatingNodeTaints"]}},
            }
        ],
    },
}


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def named(objects, kind, component):
    (found,) = (each for each in of_kind(objects, kind) if each["metadata"]["name"] == f"trimtab-{component}")
    return found


def dashboards(objects):
    files = {name: text for each in of_kind(objects, "ConfigMap") for name, text in each["data"].items()}
    return {name[len("trimtab-") : -len(".json")]: json.loads(text) for name, text in files.items() if ".json" in name}


def rule_groups(objects):
    return [group for each in of_kind(objects, "PrometheusRule") for group in each["spec"]["groups"]]


def queries(panel, job, window):
    """A panel's queries, with Grafana's variables filled in."""
    for target in panel.get("targets", ()):
        query = target["expr"].replace("$job", job)
        for variable in ("$__range", "$__interval", "$__rate_interval"):
            query = query.replace(variable, window)
        yield query
