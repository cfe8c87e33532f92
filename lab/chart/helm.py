"""Runs Helm on the chart, with no cluster or with one of the lab's."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import yaml

from lab.controlplane import Object
from lab.controlplane.process import isolated_environment

CHART = Path(__file__).parents[2] / "charts" / "trimtab"
COMPONENTS = ("descheduler", "scheduler", "sentinel", "ui")
RELEASE, NAMESPACE = "trimtab", "rebalancing"


class HelmFailure(Exception):
    """The message is what Helm printed."""


class Helm:
    def __init__(self, program: Path, kubeconfig: Path | None = None) -> None:
        self._program, self._kubeconfig = program, kubeconfig or os.devnull

    def run(self, *arguments: str | Path, values: Object | None = None) -> str:
        with tempfile.TemporaryDirectory() as home:
            command = [self._program, *arguments, f"--namespace={NAMESPACE}", f"--kubeconfig={self._kubeconfig}"]
            if values is not None:
                (file := Path(home, "values.json")).write_text(json.dumps(values))
                command.append(f"--values={file}")
            done = subprocess.run(command, capture_output=True, text=True, env=isolated_environment(Path(home)))
        if done.returncode:
            raise HelmFailure(done.stdout + done.stderr)
        return done.stdout

    def render(self, values: Object, *flags: str) -> list[Object]:
        text = self.run("template", RELEASE, CHART, *flags, values=values)
        return list(filter(None, yaml.load_all(text, yaml.CSafeLoader)))

    def install(self, values: Object, *flags: str) -> str:
        """Installs or upgrades, and gives the notes."""
        return self.run("upgrade", "--install", "--create-namespace", RELEASE, CHART, *flags, values=values)
