"""What docs/architecture.md claims of the package, beyond its import contracts."""

import ast
import pickle
from pathlib import Path

import pytest

from tests.descheduling.plans import DUPLICATES, LOW, RESTART, TAINTS, plan, retiring
from trimtab import descheduling
from trimtab.testing import cluster, node, pod, workload

PACKAGE = Path(descheduling.__file__).parent


def attributes(*folders):
    files = [file for folder in folders for file in (PACKAGE / folder).glob("*.py")]
    trees = (ast.walk(ast.parse(file.read_text())) for file in files)
    return {each.attr for tree in trees for each in tree if isinstance(each, ast.Attribute)}


@pytest.mark.parametrize("verify", [True, False])
def test_a_plan_is_plain_data(verify):
    state = cluster(retiring("a"), node("b"), workload("web", ["a", "b"], cpu=1), pod("bare", on="a"))
    made = plan(state, TAINTS | RESTART | DUPLICATES | LOW, verify=verify)
    assert made.moves and made.skipped and made.classes
    stored = pickle.dumps(made)
    assert pickle.loads(stored) == made
    assert b"trimtab.descheduling.plan" in stored and stored.count(b"trimtab.") == 1


def test_no_strategy_writes_to_the_cluster():
    assert not attributes("strategies", "measures") & {"put", "remove", "arranged", "assume", "place_one"}


def test_no_verified_code_asks_whether_it_verifies():
    assert "verify" not in attributes("strategies", "measures", "eligibility", "landing", "planner", "harm")
