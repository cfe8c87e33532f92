"""The arguments of the library's functions."""

from datetime import date
from pathlib import Path

import pytest

from tests.extensions.configs import scheduler_with
from trimtab import InputError, explain, load_dump, plan
from trimtab.testing import cluster, node, pod

PLUGIN = """
import trimtab

class NotA(trimtab.SchedulerPlugin):
    def filter_node(self, pod, node, cluster):
        return "is a" if node.name == "a" else None
"""


@pytest.fixture
def state():
    return cluster(node("a"), node("b"), pod("p"))


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (load_dump, {"path": ["a.yaml"]}, "path must be a string or a Path, not list"),
        (load_dump, {"path": ""}, "path: the file name is empty"),
        (load_dump, {"path": "a\0"}, "path: the file name has a null character"),
        (load_dump, {"plugins": 3}, "each of plugins must be a path or a class, not int"),
        (explain, {"cluster": None}, "cluster must be a Cluster (trimtab.load_dump reads one from a file), not None"),
        (explain, {"pod": 3}, "pod must be a string such as 'namespace/name', not int"),
        (explain, {"scheduler_config": []}, "scheduler_config must be a path or a mapping, not list"),
        (explain, {"kubernetes_version": 1.34}, "kubernetes_version must be a string such as '1.34', not float"),
        (plan, {"cluster": "c.yaml"}, "cluster must be a Cluster (trimtab.load_dump reads one from a file), not str"),
        (plan, {"policy": 3}, "policy must be a path or a mapping, not int"),
        (plan, {"policy": ""}, "policy: the file name is empty"),
        (plan, {"kubernetes_version": 1.34}, "kubernetes_version must be a string such as '1.34', not float"),
        (plan, {"now": "2026-01-01T00:00:00Z"}, "now must be a datetime, not str"),
        (plan, {"now": date(2026, 1, 1)}, "now must be a datetime, not date"),
        (plan, {"allow_unverified": "false"}, "allow_unverified must be True or False, not str"),
        (plan, {"allow_pending": "false"}, "allow_pending must be True or False, not str"),
        (plan, {"move_jobs": "false"}, "move_jobs must be True or False, not str"),
        (plan, {"own_schedulers": None}, "each of own_schedulers must be a name, not None"),
        (plan, {"own_schedulers": ["a", 1]}, "each of own_schedulers must be a name, not int"),
        (plan, {"plugins": b"file.py"}, "each of plugins must be a path or a class, not bytes"),
        (plan, {"plugins": ""}, "plugins: the file name is empty"),
    ],
)
def test_a_bad_argument_is_named(state, function, arguments, message):
    usual = {load_dump: {"path": "a.yaml"}, explain: {"cluster": state, "pod": "p"}, plan: {"cluster": state}}
    with pytest.raises(InputError) as raised:
        function(**usual[function] | arguments)
    assert str(raised.value) == message


@pytest.mark.parametrize("given", [str, Path, lambda file: [file], lambda file: iter([file])])
def test_plugins_are_one_file_or_several(state, tmp_path, given):
    file = tmp_path / "not_a.py"
    file.write_text(PLUGIN)
    decision = explain(state, "p", scheduler_config=scheduler_with("NotA"), plugins=given(file))
    assert list(decision.feasible_nodes) == ["b"]
