import json
import subprocess

import pytest

from lab.chart.helm import Helm
from tests.chart.releases import EVERYTHING, ON


@pytest.fixture(scope="session")
def helm(program):
    return Helm(program("helm"))


@pytest.fixture(scope="session")
def everything(helm):
    return helm.render(EVERYTHING | {"interceptor": ON})


@pytest.fixture
def promtool(program, tmp_path):
    """Runs `promtool test rules` on these groups of rules and these tests."""

    def run(groups, tests):
        (tmp_path / "rules.json").write_text(json.dumps({"groups": groups}))
        (tmp_path / "tests.json").write_text(json.dumps({"rule_files": ["rules.json"], "tests": tests}))
        for command in (["check", "rules", "rules.json"], ["test", "rules", "tests.json"]):
            done = subprocess.run([program("promtool"), *command], cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr

    return run
