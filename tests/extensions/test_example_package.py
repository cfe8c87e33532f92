"""Installing the example changes what the commands do.

By default its files are put in place as an installer would. With TRIMTAB_TEST_NEW_VENV=1, pip installs trimtab and
then the example into a new virtual environment, which takes a package index and some minutes.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from lab.controlplane import read_objects

ROOT = Path(__file__).parents[2]


@pytest.mark.timeout(1800)
def test_it_changes_explain_plan_and_live_binding(example, site, install_example, plane, tmp_path):
    python, env, install = sys.executable, {"PYTHONPATH": str(site)}, install_example
    if os.environ.get("TRIMTAB_TEST_NEW_VENV"):
        python, env = tmp_path / "venv" / "bin" / "python", {}
        subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)

        def install(folder=example):
            subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-compile", folder], check=True)

        install(ROOT)

    def run(*words):
        command = [
            python,
            "-P",
            "-m",
            "trimtab",
            *words,
            "--filename=cluster.yaml",
            "--scheduler-config=scheduler.yaml",
            "-ojson",
        ]
        return subprocess.run(command, env=os.environ | env, capture_output=True, text=True)

    assert json.loads(run("explain", "db").stdout)["pods"][0]["node"] == "large"
    assert "unknown plugin 'MoveToCheaper'" in run("plan", "--policy-config-file=policy.yaml").stderr

    install()
    assert json.loads(run("explain", "db").stdout)["pods"][0]["node"] == "small"
    (move,) = json.loads(run("plan", "--policy-config-file=policy.yaml").stdout)["moves"]
    assert (move["pod"], move["to"], move["confidence"]) == ("default/web-0", "spot", "exact")

    plane.load(read_objects(example / "cluster.yaml"))
    flags = f"--config={example / 'scheduler.yaml'}", f"--kubeconfig={plane.kubeconfig}", "--secure-port=0"
    scheduler = plane.run([python, "-P", "-m", "trimtab", "scheduler", *flags], env)
    assert (
        scheduler.wait_until(lambda: plane.api.get("Pod", "default/db")["spec"].get("nodeName"), "db's node") == "small"
    )
