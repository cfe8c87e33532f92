"""What a plan costs in the engine alone: predicted and steered, and among many terminating pods."""

import gc
import time
from dataclasses import replace
from datetime import UTC, datetime
from random import Random

from lab.bench.measure import say
from lab.bench.offline import POLICY
from lab.generate import Generated
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.preview import preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.landing.outcome import apply_plan
from trimtab.descheduling.measures.disorder import measure
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Code, Plan
from trimtab.descheduling.policy.reading import Policy, load_policy
from trimtab.scheduling.engine import Engine

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def steering(generated: Generated) -> None:
    cluster, policy = generated.cluster(), load_policy(str(POLICY))
    for label, options in (("predicted", PlanOptions()), ("steered", PlanOptions(steer=True))):
        seconds, plan = _timed(cluster, policy, options, first_round=False)
        uncertain = len({skip.pod for skip in plan.last_skipped if skip.code == Code.UNCERTAIN})
        with cluster.trial():
            apply_plan(Plan(plan.all_moves), cluster, Engine(), NOW)
            excess = measure(cluster).excess
        outcome = f"{len(plan.all_moves):,} moves, {uncertain:,} LandingUncertain, excess left {excess:,.0f}"
        say(f"whole cycle, {label}", f"{seconds:.2f} CPU-s, {outcome}")


def terminating(generated: Generated) -> None:
    """A move for each node, with and without three terminating pods for each node."""
    cluster, nodes = generated.cluster(), len(generated.nodes)
    policy = replace(load_policy(str(POLICY)), max_no_of_pods_to_evict_total=nodes)
    quiet, plan = _timed(cluster, policy, PlanOptions())
    say("plan with no terminating pods", f"{quiet:.2f} CPU-s, {len(plan.moves):,} moves")
    for model in Random(1).sample([pod for _, pod in sorted(cluster.pods.items())], 3 * nodes):
        cluster.put(model.changed(deleted=NOW))
    busy, plan = _timed(cluster, policy, PlanOptions())
    say(
        f"plan with {3 * nodes:,} terminating pods", f"{busy:.2f} CPU-s, {len(plan.moves):,} moves, {busy / quiet:.2f}x"
    )


def _timed(cluster: Cluster, policy: Policy, options: PlanOptions, *, first_round: bool = True) -> tuple[float, Plan]:
    """From cold caches."""
    fresh = cluster.snapshot()
    gc.freeze()
    began = time.process_time()
    plan = preview(Request(policy, Engine(), options), fresh, NOW, first_round=first_round)
    spent = time.process_time() - began
    gc.unfreeze()
    return spent, plan
