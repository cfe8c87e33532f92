"""The policy that `plan` uses when it is given none."""

from typing import Any

from trimtab.descheduling.harm.data import MESH_VOLUMES
from trimtab.descheduling.policy.reading import Policy, parse_policy

SUMMARY = (
    "taints (but not cordons or pressure), required node affinity, anti-affinity, hard topology spread, duplicates, "
    "and LowNodeUtilization at 10 points either side of the average CPU and memory requests"
)

# A cordon is not a drain, and under pressure the kubelet evicts what it must.
_PASSING = ("unschedulable", "memory-pressure", "disk-pressure", "pid-pressure")
BUILT_IN_NOTE = f"No --policy-config-file was given, so this is the built-in policy: {SUMMARY}."


def builtin_policy() -> Policy:
    deschedule: dict[str, Any] = {
        "RemovePodsViolatingNodeTaints": {"excludedTaints": [f"node.kubernetes.io/{name}" for name in _PASSING]},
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
    evictor = {"DefaultEvictor": {"scratchVolumes": list(MESH_VOLUMES)}}
    profile = {
        "name": "built-in",
        "pluginConfig": [{"name": name, "args": args} for name, args in (evictor | deschedule | balance).items()],
        "plugins": {"deschedule": {"enabled": list(deschedule)}, "balance": {"enabled": list(balance)}},
    }
    document = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile]}
    return parse_policy(document)
