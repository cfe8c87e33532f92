"""What an operator waits for: a drain check of one zone, `explain` with remedies, and a report."""

import gc
import json
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from lab.bench.measure import run, say
from lab.bench.planning import NOW
from lab.generate import Generated
from lab.generate.apps import under_deployment
from lab.generate.cluster import decode_pod
from trimtab.analysis.drain.check import check_drain
from trimtab.analysis.drain.policies import Consent, Emptied
from trimtab.analysis.remedies.search import Advice, Adviser
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.policy.reading import Policy
from trimtab.objects.decoder import Decoder
from trimtab.objects.node import ZONE
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine
from trimtab.testing import pod

T = TypeVar("T")


def drain_check(generated: Generated) -> None:
    cluster = generated.cluster()
    zone = min(node.zone or "" for node in cluster.nodes.values())
    nodes = Emptied(tuple(sorted(name for name, node in cluster.nodes.items() if node.zone == zone)))
    consent = Consent(delete_emptydir_data=True)
    seconds, answer = _timed(lambda: check_drain(Request(Policy(), Engine()), cluster, nodes, consent, NOW))
    outcome = f"{len(nodes.nodes):,} nodes, {len(answer.moves):,} moves, {len(answer.stuck):,} stuck"
    say("drain check of one zone", f"{seconds:.2f} CPU-s, {outcome}")


def report(generated: Generated) -> None:
    """The whole command, start-up and loading included."""
    apps = [(under_deployment(app), on) for app, on in generated.apps]
    with tempfile.TemporaryDirectory() as folder:
        Generated(generated.nodes, apps).write(dump := Path(folder, "dump.json"))
        cost = run([sys.executable, "-m", "trimtab", "report", "-f", dump, "-o", "json"])
    say("report", f"{cost}, {len(json.loads(cost.output)['findings']):,} findings" if cost.finished else cost)


def remedies(generated: Generated) -> None:
    """Each from cold caches. The pod that is too large for the room left makes it search for moves."""
    loaded = generated.cluster()
    zone, columns = min(node.zone or "" for node in loaded.nodes.values()), loaded.columns
    roomiest = int((columns.allocatable["cpu"] - columns.requested["cpu"]).max())
    busy = [name for name in loaded.nodes if len(loaded.pods_on(name)) > 1]
    largest = max(loaded.nodes[name].allocatable["cpu"] for name in busy)
    among_busy = {"key": "kubernetes.io/hostname", "operator": "In", "values": busy}
    required = {
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [among_busy]}]}
    }
    for label, fields in (
        ("a misspelt selector", {"nodeSelector": {ZONE: f"{zone}x"}}),
        ("too large for any node", {"cpu": f"{roomiest + 100}m"}),
        ("room in pieces", {"cpu": f"{largest * 3 // 4}m", "affinity": {"nodeAffinity": required}}),
    ):
        cluster, waiting = loaded.snapshot(), decode_pod(pod("p", preemptionPolicy="Never", **fields), Decoder())
        cluster.put(waiting)
        seconds, advice = _timed(partial(_explain, waiting, cluster))
        say(f"explain, {label}", f"{seconds:.2f} CPU-s, {len(advice.remedies)} remedies")


def _explain(waiting: Pod, cluster: Cluster) -> Advice:
    engine = Engine()
    return Adviser(cluster, engine, NOW).advise(engine.explain(waiting, cluster))


def _timed(work: Callable[[], T]) -> tuple[float, T]:
    gc.freeze()
    began = time.process_time()
    result = work()
    spent = time.process_time() - began
    gc.unfreeze()
    return spent, result
