import json
import re

import pytest
from typer.testing import CliRunner

from tests.descheduling.plans import DATA
from trimtab.cli.app import app
from trimtab.testing import node, workload


@pytest.mark.parametrize(
    ("what_if", "pending"),
    [
        ("--remove-node *", 4),
        ("--fail-zone a --fail-zone b", 4),
        ("--fail-zone a", 2),
        ("--taint a=fault:NoExecute", 2),
        ("--scale default/web=9", 5),
    ],
)
def test_every_format_tells_of_the_pods_that_a_what_if_leaves_with_no_node(tmp_path, what_if, pending):
    items = [node("a", zone="a"), node("b", zone="b"), *workload("web", ["a", "a", "b", "b"], cpu=2)]
    dump = tmp_path / "dump.json"
    dump.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    table, document, report = (
        CliRunner().invoke(app, ["simulate", "-f", str(dump), *what_if.split(), "-o", output], catch_exceptions=False)
        for output in ("table", "json", "html")
    )
    words = f"{pending} pods Pending, with no node: {pending} of default/ReplicaSet/web."
    assert words in table.stderr
    assert re.search(rf"Pending before the first cycle +{pending} ", table.stdout)
    assert json.loads(document.stdout)["pending"] == pending
    assert any(words in warning for warning in json.loads(document.stdout)["warnings"])
    assert words in report.stdout


def test_on_the_fleet_a_lost_zone_leaves_the_14_pods_that_a_real_one_did():
    fleet = DATA / "fleet/balanced.json.gz"
    result = CliRunner().invoke(app, ["simulate", f"-f={fleet}", "--fail-zone=us-east-1a", "--cycles=1", "-o=json"])
    document = json.loads(result.stdout)
    assert document["pending"] == sum(each["count"] for each in document["pendingPods"]) == 14
    assert "topology spread" in document["pendingPods"][0]["message"]
