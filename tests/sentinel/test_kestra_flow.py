"""Kestra itself is not run. The flow's command is, in a shell, with the environment that the flow gives it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from lab.controlplane.certificates import Authority
from tests.sentinel.commands import sentinel
from tests.sentinel.scrapes import real

TEXT = (Path(__file__).parents[2] / "deploy" / "kestra-sentinel.yaml").read_text()
FLOW = yaml.safe_load(TEXT)
TASKS = {task["id"]: task for task in FLOW["tasks"]}
DEFAULTS = {each["id"]: each["defaults"] for each in FLOW["inputs"]}


def run_audit_task(home, url, stored=None, **inputs):
    inputs = DEFAULTS | {"descheduler_metrics_url": url} | inputs

    def render(template):
        if unset := re.fullmatch(r"{{ kv\(.*errorOnMissing=false\) \?\? '(.*)' }}", template):
            return stored or unset[1]
        value = inputs[re.fullmatch(r"{{ inputs\.(\w+) }}", template)[1]]
        return value if isinstance(value, str) else json.dumps(value)

    env = {name: render(template) for name, template in TASKS["audit"]["env"].items()}
    env |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}", "HOME": str(home)}
    script = "\n".join(TASKS["audit"]["commands"])
    output = subprocess.run(["sh", "-ec", script], env=env, cwd=home, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(re.fullmatch(r"::(\{.*\})::\n", output.stdout)[1])["outputs"]


def test_the_command_gives_every_output_and_carries_its_state(serve, tmp_path):
    server = serve(real("02"), tls=Authority(tmp_path).issue("descheduler"))
    (home := tmp_path / "home").mkdir()
    name = "eu'; touch made $(touch made) \"::<!here>"
    inputs = {"target_cluster": name, "insecure_skip_tls_verify": True}
    first = run_audit_task(home, server.url, **inputs)
    assert set(re.findall(r"outputs\.audit\.vars\.(\w+)", TEXT)) <= first.keys()
    assert (first["is_alerting"], first["pods_evicted_total"], first["cluster_target"]) == (True, 91, name)
    assert "91 evictions" in first["slack_text"] and "<!here>" not in first["slack_text"]
    server.body = real("03")
    second = run_audit_task(home, server.url, first["state"], **inputs)
    assert (second["is_alerting"], second["pods_evicted_total"], second["strategy_runs_total"]) == (False, 49, 3)
    assert second["summary"].startswith("NOMINAL") and second["manifest"]["pods_evicted"] == 49
    assert not list(home.iterdir())


def test_blindness_is_alerting_and_still_exits_with_0(refusing_url):
    result = sentinel("audit", "--metrics-url", refusing_url, "-o", "kestra")
    outputs = json.loads(result.stdout.strip(":\n"))["outputs"]
    assert (result.exit_code, outputs["status"], outputs["is_alerting"]) == (0, "UNKNOWN", True)
    counts = ("pods_evicted_total", "eviction_errors_total", "strategy_runs_total", "error_rate_percent")
    assert [outputs[name] for name in counts] == [None] * 4


def test_the_flow_hangs_together():
    assert "{{" not in "".join(TASKS["audit"]["commands"])
    assert set(re.findall(r"inputs\.(\w+)", TEXT)) == DEFAULTS.keys()
    assert set(re.findall(r"outputs\.(\w+)\.", TEXT)) <= TASKS.keys()
    assert TASKS["keep_state"]["key"].strip("{} ") in TASKS["audit"]["env"]["SENTINEL_STATE"]
    assert (FLOW["concurrency"]["limit"], FLOW["triggers"][0]["cron"]) == (1, "*/20 * * * *")
    assert TASKS["route"]["then"][0]["allowFailure"]
    assert list(TASKS).index("manifest") < list(TASKS).index("route")


def test_the_flow_says_which_kestra_it_needs_and_who_ignores_its_channel():
    assert "Kestra later than 1.1" in FLOW["description"]
    assert re.search(r"# .*app's webhook ignores it.*\n +slack_channel:", TEXT)
