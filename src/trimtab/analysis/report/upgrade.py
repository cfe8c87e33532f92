"""What stops `kubectl drain` or an autoscaler on each node, and what draining each in turn would take down."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from trimtab.analysis.report.record import Block, Loss, Upgrade
from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.budgets import budget_objection
from trimtab.descheduling.eligibility.marks import asks_to_stay
from trimtab.descheduling.harm.availability import Loss as Lost
from trimtab.descheduling.harm.availability import outage_of, outages, serves
from trimtab.descheduling.methods.surge import Surges
from trimtab.descheduling.workloads import migrates, tenants, workload_of
from trimtab.objects.pod import Pod


def upgrade(cluster: Cluster, losses: Sequence[Loss], now: datetime) -> Upgrade:
    """Each node is judged with the others as they are now."""
    surges, blocked, down, still = Surges(cluster), list[Block](), set[str](), set[str]()
    for loss in (each for each in losses if each.scope == "node"):
        pods = sorted(tenants(cluster.pods_on(loss.name)), key=lambda pod: pod.key)
        drain = _Drain(pods, loss, cluster, surges)
        blocked += drain.blocks(now)
        if loss.dark or loss.majority or loss.services:
            down.update(drain.at_once())
            still.update(drain.one_at_a_time())
    hard, marked = (tuple(each for each in blocked if (each.cause == "mark") is side) for side in (False, True))
    return Upgrade(hard, marked, tuple(sorted(down)), tuple(sorted(still & down)))


class _Drain:
    def __init__(self, pods: Sequence[Pod], loss: Loss, cluster: Cluster, surges: Surges) -> None:
        self._pods, self._cluster, self._surges = pods, cluster, surges
        self._at_risk = {*loss.dark, *loss.majority, *loss.services}
        self._stranded = {each.workload: each for each in loss.pending}

    def blocks(self, now: datetime) -> Iterator[Block]:
        """One for each workload and cause."""
        cluster, found = self._cluster, dict[tuple[str, str], Block]()
        for pod in self._pods:
            node, workload = pod.node_name, workload_of(pod, cluster)
            if why := budget_objection(pod, cluster):
                block = Block(node, "budget", pod.key, workload, why, self._can_surge(pod))
            elif left := self._stranded.get(workload):
                block = Block(node, "no room", pod.key, workload, left.message, lacking=left.cause)
            elif pod.controller is None:
                block = Block(node, "no owner", pod.key, workload, "it has no controller to replace it")
            elif why := asks_to_stay(pod, cluster, now):
                block = Block(node, "mark", pod.key, workload, why)
            else:
                continue
            found.setdefault((workload, block.cause), block)
        yield from found.values()

    def at_once(self) -> list[str]:
        """A drain evicts all that the budgets allow together, and the rest as they refill."""
        cluster, spent, going = self._cluster, Counter[str](), list[Pod]()
        for pod in filter(self._goes, self._pods):
            budgets = cluster.budgets_for(pod)
            if all(spent[each.key] < each.disruptions_allowed for each in budgets):
                spent.update(each.key for each in budgets)
                going.append(pod)
        going = list(filter(self._matters, going))
        found = outages(going, cluster)
        gone = {workload_of(pod, cluster) for pod in going}
        whole = {each.subject for each in found if each.loss is not Lost.SERVICE} & gone
        # A Service is named only where no workload explains it, as when it selects a database's primary.
        rest = [pod for pod in going if workload_of(pod, cluster) not in whole]
        return [*whole, *(each.subject for each in outages(rest, cluster))]

    def one_at_a_time(self) -> Iterator[str]:
        """The interceptor surges what can, and lets the rest go singly."""
        for pod in filter(self._goes, filter(self._matters, self._pods)):
            if (outage := outage_of(pod, self._cluster)) and not self._can_surge(pod):
                yield outage.subject

    def _matters(self, pod: Pod) -> bool:
        """A drain takes down no more than the node's loss would."""
        services = (f"{each.namespace}/Service/{each.name}" for each in self._cluster.services_for(pod))
        return workload_of(pod, self._cluster) in self._at_risk or not self._at_risk.isdisjoint(services)

    def _goes(self, pod: Pod) -> bool:
        is_job = pod.controller is not None and pod.controller.kind == "Job"
        cluster = self._cluster
        return serves(pod) and not (is_job or migrates(pod, cluster) or budget_objection(pod, cluster))

    def _can_surge(self, pod: Pod) -> bool:
        return workload_of(pod, self._cluster) not in self._stranded and not self._surges.obstacle(pod)
