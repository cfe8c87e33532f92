"""The tour, act by act. Every name and number in its words comes from the engine."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

from trimtab import testing
from trimtab.analysis.simulation.controllers import settle
from trimtab.analysis.simulation.cycles import Loop, simulate
from trimtab.analysis.simulation.what_if import WhatIf
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.preview import preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.measures.disorder import measure
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Code
from trimtab.descheduling.policy.reading import parse_policy
from trimtab.descheduling.wording import count
from trimtab.scheduling.config import parse_scheduler_config
from trimtab.scheduling.engine import Engine
from trimtab.sentinel.audit import judge
from trimtab.sentinel.manifest import Manifest as Audit
from trimtab.sentinel.observations import Counts, MetricsView, Observations, Reading
from trimtab.sentinel.thresholds import Thresholds
from trimtab.web.scene import Scene
from trimtab.web.tour import script
from trimtab.web.tour.act import NOW, Act, act
from trimtab.web.tour.draining import intercepted_drain
from trimtab.web.tour.moving import steered_consolidation, surge_and_brake

LIMITS = Thresholds(max_evictions_per_window=6)  # for nine nodes; the default suits a real cluster
_CYCLE, _CYCLES_AN_AUDIT = timedelta(minutes=5), 4


class Tour:
    """Each act up to the new nodes starts from the opening cluster, so that each can be shown alone."""

    def __init__(self) -> None:
        self._engine = Engine(parse_scheduler_config(script.scheduler_config()))
        self._policy = parse_policy(script.policy())

    def acts(self) -> Iterator[Act]:
        yield self._filters_and_weights()
        yield from self._two_schedulers()
        yield self._preemption()
        yield self._storage()
        drifted = _drifted()
        yield self._drift(drifted)
        yield self._plan(drifted)
        yield self._simulation(drifted)
        yield surge_and_brake(self._engine)
        yield intercepted_drain(self._engine)
        yield steered_consolidation(self._engine)
        yield self._sentinel(drifted)

    def vote(self) -> Scene:
        text = "Scan the code and choose a node. The next pod goes to the most chosen one that fits."
        return self._scene("You are the scheduler", _drifted(), text, view="vote")

    def _filters_and_weights(self) -> Act:
        cluster = testing.cluster(script.opening(), script.checkout(script.MAIN), script.checkout(script.PICKY))
        usual, picky = (
            self._engine.decide(cluster.pods[f"default/{name}"], cluster) for name in ("checkout", "checkout-picky")
        )
        fast = " and ".join(name for name, node in sorted(cluster.nodes.items()) if node.labels["disk"] == "ssd")
        asked = f"A pod that prefers an SSD arrives, and {fast} have one. Where does it go?"
        text = (
            f"Filters leave {len(usual.feasible_nodes)} of {len(cluster.nodes)} "
            f"nodes, and each plugin scores those: {usual.node} wins. With the weight of free room (NodeResourcesFit) "
            f"raised from 1 to 10, the same pod goes to {picky.node}."
        )
        compared = {"With the default weights": usual.pod.key, "With free room weighed 10 times": picky.pod.key}
        scene = self._scene("Filters and weights", cluster, text, explain=usual.pod.key, compared=compared)
        return act(asked, scene, [cluster, usual, picky], testing.cluster(script.opening()))

    def _two_schedulers(self) -> Iterator[Act]:
        for scheduler, title, question, rule in (
            (script.MAIN, "One scheduler", "Where do they go?", "The default profile looks for the emptiest node"),
            (
                script.PACKER,
                "Another scheduler",
                "Is the emptiest node the best?",
                "This profile (MostAllocated) fills a node first",
            ),
        ):
            cluster = testing.cluster(script.batch_pool(), script.batch(scheduler))
            before = cluster.snapshot()
            asked = (
                f"{count(len(cluster.waiting), 'pod')} with “schedulerName: {scheduler}” arrive in a pool of "
                f"{count(len(cluster.nodes), 'empty node')}. {question}"
            )
            placed = list(self._engine.place(cluster))
            nodes = sorted(Counter(str(each.node) for each in placed).items())
            spare = len(cluster.nodes) - len(nodes)
            where = ", ".join(f"{pods} on {node}" for node, pods in nodes)
            lesson = (
                f"An autoscaler can remove {count(spare, 'node')}, but one failure stops every pod."
                if spare
                else "Each pod has headroom, and every node must be paid for."
            )
            text = f"{rule}, so “schedulerName: {scheduler}” puts {where}. {lesson}"
            scene = self._scene(title, cluster, text, marked=[each.pod.key for each in placed])
            yield act(asked, scene, [cluster], before)

    def _preemption(self) -> Act:
        cluster = testing.cluster(script.opening(), script.payments())
        decision = self._engine.decide(cluster.pods["default/payments"], cluster)
        node, victims = decision.preemption[:2] if decision.preemption else (None, ())
        text = (
            "The scheduler looks for the node where the fewest and least important pods "
            f"must go, breaking no disruption budget if it can: {node}, at the cost of {count(len(victims), 'pod')}."
        )
        asked = (
            f"An urgent pod needs {decision.pod.requests.wanted['cpu'] // 1000} cores, and fits nowhere. Who has to go?"
        )
        return act(asked, self._scene("Preemption", cluster, text, explain=decision.pod.key), [decision])

    def _storage(self) -> Act:
        cluster = testing.cluster(script.opening(), script.database(), script.database(script.PLAIN))
        plain, near = (
            self._engine.decide(cluster.pods[f"default/{name}"], cluster) for name in ("database-plain", "database")
        )
        asked = (
            f"A database's volume has replicas on {' and '.join(script.REPLICAS)}. Does it matter where the disk is?"
        )
        text = (
            f"Not to the default plugins, which choose {plain.node}. StorageLocality scores the nodes with a replica "
            f"highest and their zones next, so the pod starts on {near.node}, beside its data."
        )
        compared = {"Without the plugin": plain.pod.key, "With StorageLocality": near.pod.key}
        scene = self._scene("Storage locality", cluster, text, explain=near.pod.key, compared=compared)
        return act(asked, scene, [plain, near], testing.cluster(script.opening()))

    def _drift(self, cluster: Cluster) -> Act:
        disorder = measure(cluster)
        joining = count(len(script.new_nodes()), "node")
        asked = f"{joining} are about to join, and {script.MAINTAINED} will be tainted for maintenance. What moves?"
        text = (
            f"Kubernetes moves nothing: the new nodes stay empty, {count(disorder.violations, 'pod')} sit on a node "
            f"that would now refuse them, and {disorder.duplicates} share a node with a twin."
        )
        return act(
            asked, self._scene("The cluster drifts", cluster, text), [cluster], testing.cluster(script.opening())
        )

    def _plan(self, cluster: Cluster) -> Act:
        plan = preview(Request(self._policy, self._engine), cluster, NOW)
        returning = {skip.pod for skip in plan.last_skipped if (skip.code, skip.node) == (Code.WOULD_RETURN, "a1")}
        text = (
            f"{len(returning)} of its {len(cluster.pods_on('a1'))} pods would come straight back, since they prefer "
            "that node. The descheduler asks the same engine where each pod would land, leaves those, and finds "
            f"{count(plan.totals.moves, 'move')} that help."
        )
        asked = "Every pod on a1 belongs to one workload, and the new nodes are empty. Why not evict them all?"
        return act(asked, self._scene("The plan", cluster, text, policy=self._policy, node="a1"), [plan])

    def _simulation(self, cluster: Cluster) -> Act:
        result = simulate(cluster, self._policy, self._engine, NOW)
        blind, ours = result.upstream, result.trimtab
        steered = simulate(cluster, self._policy, self._engine, NOW, options=PlanOptions(steer=True)).trimtab
        theirs, left, with_steering = (run.cycles[-1].disorder.duplicates for run in (blind, ours, steered))
        text = (
            "It does not stop. Evicting and hoping takes "
            f"{count(len(blind.evictions), 'eviction')}, of which {blind.returned} come back. Checking each "
            f"landing first takes {len(ours.evictions)}, of which {ours.returned} come back.\n"
            f"trimtab leaves more disorder, {count(left, 'duplicate')} against {theirs}, since it evicts no pod that "
            "would return to a1. A blind burst pushes some off it by luck, while the old pods still hold their room. "
            f"With --steer, trimtab leaves {with_steering}."
        )
        scene = self._scene(
            "Blind against verified", cluster, text, policy=self._policy, simulation=result.to_document()
        )
        asked = f"The same policy runs for {count(len(blind.cycles), 'cycle')}. When does evicting and hoping stop?"
        return act(asked, scene, [result])

    def _sentinel(self, cluster: Cluster) -> Act:
        audits = list(self._audits(cluster.snapshot()))
        asked = (
            f"The sentinel audits every 20 minutes, and here allows {LIMITS.max_evictions_per_window} evictions in "
            "that time. What should it say when it cannot see?"
        )
        text = (
            "For the first audit there are no metrics, for the next two a descheduler evicts blindly, "
            f"and then trimtab takes over: {', '.join(audit.status for audit in audits)}."
        )
        return act(asked, self._scene("The sentinel", cluster, text, audits=audits), [audits])

    def _audits(self, cluster: Cluster) -> Iterator[Audit]:
        """Real audits, of the counters that two deschedulers would serve as they work on the cluster in turn."""
        audit, state = judge(Observations(MetricsView()), None, NOW, LIMITS, "tour")
        yield audit
        now = NOW
        settle(cluster, self._engine, now)
        for address, verify in (("upstream", False), ("trimtab", True)):
            loop = Loop(cluster, self._policy, self._engine, PlanOptions(verify=verify))
            reading, evicted = Reading(address, started=now + timedelta(seconds=1)), Counter[str]()
            for cycle in range(1, 2 * _CYCLES_AN_AUDIT + 1):
                now += _CYCLE
                evicted.update(each.strategy for each in loop.cycle(now).evictions)
                if cycle % _CYCLES_AN_AUDIT == 0:
                    seen = replace(reading, counts=Counts(dict(evicted)), cycles=cycle, strategy_runs=cycle)
                    audit, state = judge(Observations(MetricsView([seen])), state, now, LIMITS, "tour")
                    yield audit

    def _scene(self, title: str, cluster: Cluster, text: str, **shown: Any) -> Scene:
        return Scene(title, cluster.snapshot(), self._engine, text, now=NOW, **shown)


def _drifted() -> Cluster:
    cluster = testing.cluster(script.opening(), script.new_nodes())
    WhatIf(cluster, NOW).taint(f"{script.MAINTAINED}={script.MAINTENANCE}")
    return cluster
