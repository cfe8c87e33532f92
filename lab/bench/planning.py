"""What a plan costs in the engine alone among many terminating pods."""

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
from trimtab.descheduling.plan import Plan
from trimtab.descheduling.policy.reading import Policy, load_policy
from trimtab.scheduling.engine import Engine

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def terminating(generated: Generated) -> None:
    """A move for each node, with and without three terminating pods for each node."""
    cluster, nodes = generated.cluster(), len(generated.nodes)
    policy = replace(load_policy(str(POLICY)), max_no_of_pods_to_evict_total=nodes)
    quiet, plan = _timed(cluster, policy)
    say("plan with no terminating pods", f"{quiet:.2f} CPU-s, {len(plan.moves):,} moves")
    for model in Random(1).sample([pod for _, pod in sorted(cluster.pods.items())], 3 * nodes):
        cluster.put(model.changed(deleted=NOW))
    busy, plan = _timed(cluster, policy)
    say(
        f"plan with {3 * nodes:,} terminating pods", f"{busy:.2f} CPU-s, {len(plan.moves):,} moves, {busy / quiet:.2f}x"
    )


def _timed(cluster: Cluster, policy: Policy) -> tuple[float, Plan]:
    """From cold caches."""
    fresh = cluster.snapshot()
    gc.freeze()
    began = time.process_time()
    plan = preview(Request(policy, Engine()), fresh, NOW, first_round=True)
    spent = time.process_time() - began
    gc.unfreeze()
    return spent, plan
