"""Plans on the three recorded clusters, against what descheduler 0.36.0 did there."""

import gzip
import json
from datetime import UTC, datetime
from functools import cache

import pytest

from tests.descheduling.cycle.world import World
from tests.descheduling.plans import DATA, one_round, whole_cycle
from trimtab.cluster.loading import load_dumps
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.cycle.rounds import plan_round
from trimtab.descheduling.landing.outcome import apply_plan
from trimtab.descheduling.measures.disorder import measure
from trimtab.descheduling.options import PlanOptions, SoFar
from trimtab.descheduling.plan import Plan
from trimtab.descheduling.policy.reading import load_policy
from trimtab.scheduling.config import load_scheduler_config
from trimtab.scheduling.engine import Engine

RECORDED = DATA / "conformance"
CLUSTERS = ("cluster-1", "cluster-2", "cluster-3")
NOW = datetime(2030, 1, 1, tzinfo=UTC)
ENGINE = Engine(load_scheduler_config(str(RECORDED / "scheduler-config.yaml")))
USUAL = load_policy(RECORDED / "policies" / "usual-nodefit.yaml")


@cache
def recorded(name):
    return load_dumps([str(RECORDED / name / "cluster.json.gz")])


def upstream_runs(cluster, policy):
    return [
        set(run) for run in json.loads(gzip.decompress((RECORDED / cluster / "evictions.json.gz").read_bytes()))[policy]
    ]


@pytest.mark.parametrize("path", sorted((RECORDED / "policies").iterdir()), ids=lambda path: path.stem)
def test_no_verify_picks_what_upstream_picks(path):
    runs = {cluster: upstream_runs(cluster, path.stem) for cluster in CLUSTERS}
    repeatable = all(first == second == third for first, second, third in runs.values())
    for cluster, upstream in runs.items():
        plan = one_round(recorded(cluster), load_policy(path), ENGINE, NOW, PlanOptions(verify=False))
        picked = {move.pod for move in plan.moves}
        if repeatable:
            assert picked == upstream[0]
        else:
            assert len(picked) == pytest.approx(sum(map(len, upstream)) / 3, rel=0.15)


def test_disorder_agrees_with_the_figures_measured_on_a_real_control_plane():
    violations, duplicates, excess = map(sum, zip(*(measure(recorded(name)) for name in CLUSTERS), strict=True))
    assert (violations, duplicates, int(excess)) == (50, 130, 1032)


def test_five_cycles_remove_nine_tenths_of_what_upstream_does_with_half_its_evictions():
    evictions, left = [0] * 5, []
    for name in CLUSTERS:
        cluster = recorded(name).snapshot()
        for cycle in range(5):
            plan = one_round(cluster, USUAL, ENGINE, NOW)
            assert all(move.to not in (None, move.source) for move in plan.moves)
            apply_plan(plan, cluster, ENGINE, NOW)
            evictions[cycle] += len(plan.moves)
        assert not cluster.waiting
        left.append(measure(cluster))
    violations, duplicates, excess = map(sum, zip(*left, strict=True))
    assert sum(evictions) <= 510 / 2
    assert evictions[3:] == [0, 0]
    assert violations <= 50 - 0.9 * (50 - 1)
    assert duplicates <= 130 - 0.9 * (130 - 107)
    assert excess <= 1032 - 0.9 * (1032 - 486)


def test_the_pipeline_and_new_plans_get_as_far_as_one_plan_promised():
    cluster, promised = recorded("cluster-2").snapshot(), recorded("cluster-2").snapshot()
    apply_plan(one_round(promised, USUAL, ENGINE, NOW), promised, ENGINE, NOW)
    cycle, bursts = SoFar(), 0
    while (planned := plan_round(Request(USUAL, ENGINE), cluster, NOW, cycle)).commands:
        world = World(cluster, planned.commands, ENGINE, slots=16, now=NOW)
        while True:
            with cluster.trial():
                moves = tuple(flight.move for flight in world.start())
            if not moves:
                break
            new = {pod.uid for pod in apply_plan(Plan(moves), cluster, ENGINE, NOW).values()}
            while world.pipeline.flights:
                world.wait(301)
            cycle = SoFar([*cycle.evicted, *moves], cycle.replacements | new, classes=planned.plan.classes)
            bursts += 1
        assert world.pipeline.ended, world.pipeline.refused
    assert bursts <= len(cycle.evicted) / 2
    before, left, expected = measure(recorded("cluster-2")), measure(cluster), measure(promised)
    assert left.violations <= expected.violations and left.duplicates <= expected.duplicates
    # Load gets the room that is left, which depends on the order of the other moves.
    assert before.excess - left.excess >= 0.9 * (before.excess - expected.excess)


def test_steering_leaves_less_of_every_measure_than_prediction():
    def left(name, **options):
        cluster = recorded(name).snapshot()
        apply_plan(
            Plan(whole_cycle(cluster, USUAL, ENGINE, NOW, PlanOptions(**options)).all_moves), cluster, ENGINE, NOW
        )
        return measure(cluster)

    assert all(ours <= theirs for ours, theirs in zip(left("cluster-2", steer=True), left("cluster-2"), strict=True))
