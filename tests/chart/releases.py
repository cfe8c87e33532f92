"""Values for the tests, and ways to look into what they render."""

import json
import re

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


def pod(objects, component="descheduler"):
    return named(objects, "Deployment", component)["spec"]["template"]["spec"]


def args(objects, component="descheduler"):
    return pod(objects, component)["containers"][0]["args"]


def rights(objects, component):
    return granted(each for each in objects if each["metadata"]["name"] == f"trimtab-{component}")


def granted(objects):
    return {
        " ".join([verb, ".".join(filter(None, (resource, group))), *rule.get("resourceNames", ())])
        for each in objects
        for rule in each.get("rules", ())
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }


def dashboards(objects):
    files = {name: text for each in of_kind(objects, "ConfigMap") for name, text in each["data"].items()}
    named = ((re.fullmatch(r"trimtab-(\w+)\.json", name), text) for name, text in files.items())
    return {name[1]: json.loads(text) for name, text in named if name}


def rule_groups(objects):
    return [group for each in of_kind(objects, "PrometheusRule") for group in each["spec"]["groups"]]


def queries(panel, job, window):
    """A panel's queries, with Grafana's variables filled in."""
    for target in panel.get("targets", ()):
        query = target["expr"].replace("$job", job)
        for variable in ("$__range", "$__interval", "$__rate_interval"):
            query = query.replace(variable, window)
        yield query
