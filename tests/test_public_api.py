"""What is released stays: a name may be added to these lists, and never taken out."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import trimtab
from tests.extensions.configs import policy_with, scheduler_with
from trimtab import testing

LIBRARY = (Path(__file__).parents[1] / "docs" / "library.md").read_text()
EXPORTED = """
    Api Cluster Decision EvictionContext EvictionFilter Filtering Filters Goal Guard InputError Kind Mask Node Onto Plan
    Planner PluginError Pod Preemption Rank Rejection Restart Rows SchedulerPlugin Scores Spec Strategy TrimtabError
    Unschedulable __version__ explain load_dump plan
"""


def test_the_exported_names():
    assert sorted(trimtab.__all__) == dir(trimtab) == EXPORTED.split()
    assert testing.__all__ == ["budget", "cluster", "node", "pod", "volume", "workload"]
    for name in trimtab.__all__:
        assert getattr(trimtab, name) is not None
        assert re.search(rf"`(trimtab\.)?{name}\b", LIBRARY), name
    with pytest.raises(AttributeError):
        trimtab.Engine  # noqa: B018


def test_every_promised_attribute_exists():
    state = testing.cluster(testing.node("a"), testing.node("b"), testing.pod("p"))
    samples = {"Cluster": state, "Onto": trimtab.Onto("", ())}
    for name in ("SchedulerPlugin", "Strategy", "EvictionFilter", "Goal", "Restart"):
        samples[name] = type("Mine", (getattr(trimtab, name),), {})("")

    class Spy(trimtab.Strategy):
        def balance(self, planner):
            samples["Planner"] = planner

    trimtab.plan(state, policy_with(balance={"Spy": {}}), plugins=[Spy])
    rows = [line.split("|")[1:3] for line in LIBRARY.splitlines() if re.match(r"\| `[A-Z]", line)]
    assert len(rows) == 20
    for classes, attributes in rows:
        for name in re.findall(r"\w+", classes):
            sample = samples.get(name) or getattr(trimtab, name)
            assert [each for each in re.findall(r"\w+", attributes) if not hasattr(sample, each)] == [], name


def test_help_does_not_load_the_engine():
    code = (
        "import sys, trimtab.cli.app as cli; cli.app(['--help'], standalone_mode=False); exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_a_script_hears_of_a_missing_pod_and_of_a_plugin_that_is_not_loaded():
    state = testing.cluster(testing.node("a"), testing.pod("p"))
    with pytest.raises(trimtab.InputError, match="no pod 'q'"):
        trimtab.explain(state, "q")
    with pytest.warns(UserWarning, match="Missing"):
        assert trimtab.explain(state, "p", scheduler_config=scheduler_with("Missing")).node == "a"
