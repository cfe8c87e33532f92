"""What the surveys read. It is frozen with each record, so that later changes to the examples change no answer."""

import json
import shutil
from pathlib import Path
from typing import Any

from trimtab.testing import budget, node, pod, workload

_SCRAPE = """\
descheduler_build_info{{AppVersion="0.36"}} 1
process_start_time_seconds 1767225000
descheduler_loop_duration_seconds_count {cycles}
descheduler_strategy_duration_seconds_count{{profile="p",strategy="RemoveDuplicates"}} {cycles}
descheduler_pods_evicted_total{{namespace="default",node="busy",result="success",strategy="RemoveDuplicates"}} {evicted}
descheduler_pods_evicted_total{{namespace="default",node="busy",result="error",strategy="RemoveDuplicates"}} {cycles}
"""


def write(folder: Path, tree: Path) -> None:
    folder.mkdir(parents=True)
    shutil.copytree(
        tree / "examples/plugins", folder / "example", ignore=shutil.ignore_patterns("__pycache__", "*.toml")
    )
    for file in (
        tree / "docs/library.md",
        tree / "charts/trimtab/values.yaml",
        Path(__file__).with_name("every_hook.py"),
    ):
        shutil.copy(file, folder)
    documents = {
        "cluster": {"apiVersion": "v1", "kind": "List", "items": _cluster()},
        "policy": _policy(),
        "misspelt": _policy() | {"maxNoOfPodsToEvictPerNodes": 1},
    }
    for name, document in documents.items():
        (folder / f"{name}.json").write_text(json.dumps(document) + "\n")
    (folder / "earlier.prom").write_text(_SCRAPE.format(cycles=1, evicted=60))
    (folder / "later.prom").write_text(_SCRAPE.format(cycles=2, evicted=97))


def _cluster() -> list[dict[str, Any]]:
    """It has something to move, to skip, to preempt and to leave Pending, and a pod that upstream evicts for ever."""
    home = {"matchExpressions": [{"key": "home", "operator": "Exists"}]}
    homesick = {
        "nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 9, "preference": home}]}
    }
    return [
        {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 1000},
        node("busy", cpu=8, zone="a", labels={"home": "yes"}),
        node("idle", cpu=8, zone="b"),
        node("spare", cpu=8, zone="b"),
        node("small", cpu=1, zone="a", labels={"small": "yes"}, taints=["small=yes:NoSchedule"]),
        node("tainted", zone="a", taints=["repair=yes:NoSchedule"]),
        *workload("web", ["busy"] * 5, cpu=1, memory="1Gi"),
        *workload("homesick", ["busy"] * 2, cpu="100m", affinity=homesick),
        *workload("db", ["tainted"] * 2, cpu=1),
        budget("db", allowed=0),
        pod("filler", on="small", cpu=1, tolerations=[{"operator": "Exists"}]),
        pod(
            "urgent",
            cpu=1,
            priorityClassName="urgent",
            nodeSelector={"small": "yes"},
            tolerations=[{"operator": "Exists"}],
        ),
        pod("huge", cpu=64),
    ]


def _policy() -> dict[str, Any]:
    limits = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 40}}
    names = {"deschedule": ["RemovePodsViolatingNodeTaints"], "balance": ["LowNodeUtilization", "RemoveDuplicates"]}
    profile = {
        "name": "main",
        "pluginConfig": [
            {"name": "RemovePodsViolatingNodeTaints"},
            {"name": "LowNodeUtilization", "args": limits},
            {"name": "RemoveDuplicates"},
        ],
        "plugins": {point: {"enabled": enabled} for point, enabled in names.items()},
    }
    return {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile]}
