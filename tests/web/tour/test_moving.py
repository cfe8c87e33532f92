"""The outcomes of these acts follow from the pipeline and the planner, so another world gives another story."""

import pytest

from tests.descheduling.plans import one_round
from trimtab import testing
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Code
from trimtab.descheduling.policy.reading import parse_policy
from trimtab.scheduling.config import parse_scheduler_config
from trimtab.scheduling.engine import Engine
from trimtab.web.tour import script
from trimtab.web.tour.act import NOW
from trimtab.web.tour.draining import Drain
from trimtab.web.tour.history import app_of
from trimtab.web.tour.moving import steered_consolidation
from trimtab.web.tour.playback import Playback

ENGINE = Engine(parse_scheduler_config(script.scheduler_config()))


@pytest.mark.parametrize(
    ("surge", "broken", "down", "staying", "braked"),
    [
        pytest.param(True, (), 0, 0, False, id="with every image there, all move"),
        pytest.param(True, ("billing",), 0, 1, False, id="one failure is undone, and the others move"),
        pytest.param(True, script.IMAGE_GONE, 0, 7, True, id="two in a row set the brake, and cost no service"),
        pytest.param(True, ("catalog", "invoices", "shipping"), 0, 3, True, id="it calls off a surge under way"),
        pytest.param(False, script.IMAGE_GONE, 2, 5, True, id="without surges the brake limits the loss"),
    ],
)
def test_a_played_cycle(surge, broken, down, staying, braked):
    cluster, policy = testing.cluster(script.retiring_node()), parse_policy(script.taints_policy())
    played = Playback(Request(policy, ENGINE, PlanOptions(allow_outage=True, surge=surge)), cluster, NOW, broken).run()
    history = played.history
    assert (len(history.down), bool(played.brake.halt()), bool(history.interrupted)) == (down, braked, not surge)
    assert len(cluster.pods_on(script.RETIRING)) == staying
    assert sorted(app for app in map(app_of, cluster.pods.values()) if app != "web") == list(script.SERVICES)
    assert not played.brake.attempts


@pytest.mark.parametrize(
    ("intercepted", "fewest", "left"),
    [
        (False, {"cart": 0, "login": 1, "search": 0, "db": 1, "web": 2}, ["login"]),
        (True, {"cart": 1, "login": 1, "search": 1, "db": 2, "web": 2}, []),
    ],
)
def test_a_played_drain(intercepted, fewest, left):
    cluster = testing.cluster(script.node_to_drain())
    history = Drain(cluster, ENGINE, NOW, intercepted=intercepted).run().history
    assert (history.fewest, [app_of(pod) for pod in cluster.pods_on(script.RETIRING)]) == (fewest, left)
    assert history.ready == {"cart": 1, "login": 1, "search": 1, "db": 3, "web": 3}


def test_evicted_pods_would_come_back_and_steered_ones_free_nodes():
    act = steered_consolidation(ENGINE)
    unaided = one_round(act.scene.cluster, act.scene.policy, ENGINE, NOW)
    assert not unaided.moves
    assert {skip.code for skip in unaided.skipped} - {Code.GROUP} == {Code.WOULD_RETURN}
    (plan,) = act.exhibits
    assert {move.confidence for move in plan.all_moves} == {"steered"}
    assert len(plan.freed.nodes) == 4
    assert all(share < 50 for node in plan.nodes for share in node.before.values())
