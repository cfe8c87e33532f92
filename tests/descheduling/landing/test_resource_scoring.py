import pytest

from tests.descheduling.plans import HIGH, LOW, engine_with, plan
from trimtab.testing import cluster, node, workload


def ratio(empty, full):
    shape = [{"utilization": 0, "score": empty}, {"utilization": 100, "score": full}]
    return {"type": "RequestedToCapacityRatio", "requestedToCapacityRatio": {"shape": shape}}


@pytest.mark.parametrize(
    ("scoring", "fighters"),
    [
        ({"type": "LeastAllocated"}, ["HighNodeUtilization"]),
        ({"type": "MostAllocated"}, ["LowNodeUtilization"]),
        (ratio(0, 10), ["LowNodeUtilization"]),
        (ratio(10, 0), ["HighNodeUtilization"]),
        (ratio(5, 5), []),
    ],
)
def test_a_strategy_is_warned_of_a_scheduler_that_leans_the_other_way(scoring, fighters):
    engine = engine_with(
        profiles=[{"pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": scoring}}]}]
    )
    made = plan(cluster(node("a"), node("b"), workload("web", ["a"])), LOW | HIGH, engine=engine)
    assert [warning.partition(" fights ")[0] for warning in made.warnings] == fighters
