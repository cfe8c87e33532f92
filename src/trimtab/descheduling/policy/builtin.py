"""The policy that `plan` uses when it is given none."""

from dataclasses import replace
from typing import Any

from trimtab.descheduling.policy.reading import Policy, parse_policy

SUMMARY = (
    "taints (but not cordons), required node affinity, anti-affinity, hard topology spread, duplicates, "
    "and LowNodeUtilization at 10 points either side of the average CPU and memory requests, with --no-outage"
)


def builtin_policy() -> Policy:
    deschedule: dict[str, Any] = {
        "RemovePodsViolatingNodeTaints": {"excludedTaints": ["node.kubernetes.io/unschedulable"]},
        "RemovePodsViolatingNodeAffinity": {"nodeAffinityType": ["requiredDuringSchedulingIgnoredDuringExecution"]},
        "RemovePodsViolatingInterPodAntiAffinity": {},
    }
    balance: dict[str, Any] = {
        "RemovePodsViolatingTopologySpreadConstraint": {},
        "RemoveDuplicates": {},
        "LowNodeUtilization": {
            "useDeviationThresholds": True,
            "thresholds": {"cpu": 10, "memory": 10},
            "targetThresholds": {"cpu": 10, "memory": 10},
        },
    }
    profile = {
        "name": "built-in",
        "pluginConfig": [{"name": name, "args": args} for name, args in (deschedule | balance).items()],
        "plugins": {"deschedule": {"enabled": list(deschedule)}, "balance": {"enabled": list(balance)}},
    }
    document = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile]}
    return replace(parse_policy(document), no_outage=True)
