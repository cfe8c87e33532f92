from lab.churn.__main__ import DATA
from lab.churn.loop import Trial, run
from trimtab.testing import node, workload


def test_one_turn_of_the_loop(plane):
    objects = [node("old", taints=["retired=true:NoSchedule"]), node("new"), *workload("web", ["old"])]
    result = run(plane, objects, Trial(DATA / "policies/node-taints.yaml", cycles=1))
    assert (result.evictions, result.returned, result.stranded, result.missed) == ([1], 0, 0, 0)
    assert (result.before.violations, result.after.violations) == (1, 0)
