"""The plugins that were written for the release, installed or loaded as its manual says."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import trimtab
from lab.released.facts import Facts, values


def plugins(record: Path) -> Facts:
    example = record / "inputs/example"
    yield f"db goes to {_with_example(example, 'explain', 'db')['pods'][0]['node']}"
    for move in _with_example(example, "plan", "--policy-config-file=policy.yaml")["moves"]:
        yield f"{move['strategy']} moves {move['pod']} to {move['to']}, because {move['reason']}"

    points = {"deschedule": {"enabled": ["EveryGoal"]}, "preEvictionFilter": {"enabled": ["KeepFour"]}}
    profile = {"name": "p", "pluginConfig": [{"name": "EveryGoal"}, {"name": "KeepFour"}], "plugins": points}
    cluster = trimtab.load_dump(record / "inputs/cluster.json")
    plan = trimtab.plan(cluster, {"profiles": [profile]}, plugins=record / "inputs/every_hook.py")
    yield from values("EveryGoal.moves", {move.pod: move.reason for move in plan.moves})
    yield from values("EveryGoal.skipped", {skip.pod: str(skip.code) for skip in plan.skipped})
    yield from (line for line in (*plan.notes, *plan.warnings) if line.endswith(("moves", "stays", "that was all")))


def _with_example(example: Path, *words: str) -> Any:
    with tempfile.TemporaryDirectory() as site:
        (about := Path(site, "trimtab_costs-1.0.dist-info")).mkdir()
        (about / "METADATA").write_text("Metadata-Version: 2.1\nName: trimtab-costs\nVersion: 1.0\n")
        (about / "entry_points.txt").write_text("[trimtab.plugins]\ncosts = trimtab_costs\n")
        command = [sys.executable, "-Bm", "trimtab", *words, "-f=cluster.yaml", "--scheduler-config=scheduler.yaml"]
        environment = os.environ | {"PYTHONPATH": site}
        return json.loads(subprocess.check_output([*command, "-o=json"], cwd=example, env=environment))
