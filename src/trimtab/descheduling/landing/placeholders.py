"""A placeholder holds no room against a move: the scheduler preempts it for the replacement."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.pending import fits_on
from trimtab.descheduling.workloads import is_placeholder
from trimtab.objects.pod import Pod
from trimtab.scheduling.decision import Decision, Scoring
from trimtab.scheduling.engine import Engine

_CANDIDATES = 100  # kube-scheduler may stop looking for victims once it has found them on so many nodes


class Placeholders:
    """Lives for one look at one cluster."""

    def __init__(self, cluster: Cluster, engine: Engine) -> None:
        self._cluster, self._engine = cluster, engine

    def landing(self, failed: Decision, cluster: Cluster) -> Decision | None:
        """The decision once it has preempted, if its victims are sure to be placeholders.

        Which of them go is the scheduler's choice, so every node on which they could make the room ties.
        """
        new, preemption = failed.pod, failed.preemption
        if preemption is None or preemption.budget_violations:
            return None
        if not all(is_placeholder(victim, cluster) for victim in preemption.victims):
            return None
        lower = [pod for pod in cluster.pods.values() if pod.priority < new.priority and pod.node_name]
        if len({pod.node_name for pod in lower if not is_placeholder(pod, cluster)}) >= _CANDIDATES:
            return None
        with self.gone(cluster):
            outcome = self._engine.profile_for(new).filters.judge(new, cluster)
        rows = outcome.feasible.nonzero()[0]
        return Decision(new, outcome, Scoring(rows, np.zeros_like(rows), []), failed.names, preemption.node)

    @contextmanager
    def gone(self, cluster: Cluster) -> Iterator[None]:
        with cluster.trial():
            for pod in [pod for pod in cluster.pods.values() if pod.priority < 0 and is_placeholder(pod, cluster)]:
                cluster.remove("Pod", pod.key)
            yield

    def preempt(self, new: Pod, node: str) -> list[Pod]:
        """Takes off the node, and gives, as many as are in the replacement's way."""
        cluster, victims = self._cluster, []
        held = [pod for pod in cluster.pods_on(node) if pod.priority < 0 and pod.priority < new.priority]
        for pod in sorted(held, key=lambda pod: (pod.priority, pod.key)):
            if is_placeholder(pod, cluster) and not fits_on(new, node, cluster, self._engine):
                cluster.remove("Pod", pod.key)
                victims.append(pod)
        return victims
