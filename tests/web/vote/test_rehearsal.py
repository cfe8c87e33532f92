import pytest

from tests.web.scenes import scene
from trimtab.web.vote.rehearsal import Rehearsal


@pytest.mark.parametrize(
    ("tally", "node"),
    [
        pytest.param({}, "idle", id="with no votes the other plugins decide"),
        pytest.param({"busy": 1000, "idle": 999}, "busy", id="a lead of one outweighs the other plugins"),
        pytest.param({"busy": 5, "idle": 5}, "idle", id="the other plugins break a tie"),
        pytest.param({"tainted": 900, "busy": 2, "idle": 1}, "busy", id="a favourite that does not fit is passed over"),
    ],
)
def test_the_most_chosen_node_that_fits_wins(tally, node):
    assert Rehearsal(scene()).land(tally).node == node


def test_earlier_pods_fill_the_favourite_but_not_the_cluster():
    shown = scene()
    rehearsal = Rehearsal(shown)
    assert [rehearsal.land({"busy": 1}).node for _ in range(5)] == ["busy"] * 4 + ["idle"]
    assert rehearsal.obstacles()["busy"] == "Insufficient cpu"
    assert len(shown.cluster.pods_on("busy")) == 3 and not shown.cluster.nodes["busy"].annotations
