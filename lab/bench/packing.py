"""How cheap a steered Consolidate makes a cluster, between plain best-fit and a bound that no placement beats."""

import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from lab.bench.measure import say
from lab.bench.offline import RECORDED
from lab.bench.planning import NOW
from trimtab.cluster.loading import load_dumps
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.preview import preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.measures.nodes import suitable, uncordoned
from trimtab.descheduling.measures.price import in_use, prices, spending, unit_price
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.policy.reading import load_policy
from trimtab.descheduling.workloads import tenants
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine

POLICY = Path(__file__).with_name("packing.yaml")
DUMPS = [RECORDED / f"cluster-{number}" / "cluster.json.gz" for number in (1, 2, 3)]


def compare(label: str, cluster: Cluster) -> None:
    before, bound = spending(cluster).price, lower_bound(cluster)

    def outcome(price: float, moves: int) -> str:
        share = 100 * (before - price) / max(before - bound, 1e-9)
        return f"{price:,.0f} in {moves:,} moves, {share:.0f}% of the bound's saving"

    print(f"\n{label}: price {before:,.0f}, and no placement is cheaper than {bound:,.0f}")
    say("  best-fit", outcome(*best_fit(cluster)))
    began, options = time.process_time(), PlanOptions(steer=True, allow_outage=True)  # best-fit heeds no outage either
    plan = preview(Request(load_policy(str(POLICY)), Engine(), options), cluster, NOW)
    assert plan.freed
    say("  trimtab", f"{outcome(plan.freed.after, len(plan.all_moves))}, {time.process_time() - began:.1f} CPU-s")
    safe = preview(Request(load_policy(str(POLICY)), Engine(), PlanOptions(steer=True)), cluster, NOW)
    assert safe.freed
    say("  with no outage", outcome(safe.freed.after, len(safe.all_moves)))


def compare_dumps(dumps: list[Path]) -> None:
    for dump in dumps or DUMPS:
        compare(f"{dump.parent.name}/{dump.name}", load_dumps([str(dump)]))


def best_fit(cluster: Cluster) -> tuple[float, int]:
    """Empties the nodes in order of requests over price, largest pod first, onto the fullest that the filters pass.

    It heeds no protection and no budget. A pod that moves twice counts once.
    """
    columns, engine, price = cluster.columns, Engine(), prices(cluster)
    resources, moved, moves = columns.allocatable.resources(), set[str](), 0
    used = sum(columns.requested[each] * unit_price(each) for each in resources)
    rows = (in_use(cluster) & uncordoned(cluster)).nonzero()[0].tolist()
    with cluster.trial():
        for row in sorted(rows, key=lambda row: np.take(used, row) / price[row]):
            pods = sorted(tenants(cluster.pods_on(columns.names[row])), key=_worth, reverse=True)
            with cluster.trial() as trial:
                for pod in pods:
                    cluster.remove("Pod", pod.key)
                    new = renew(pod, cluster, NOW)
                    open_ = engine.profile_for(new).filters.judge(new, cluster).feasible & in_use(cluster)
                    open_[row] = False
                    if not open_.any():
                        break
                    slack = sum((columns.allocatable[r] - columns.requested[r]) * unit_price(r) for r in resources)
                    moved.add(engine.assume(new, columns.names[np.where(open_, slack, np.inf).argmin()], cluster).uid)
                else:
                    trial.keep()
                    moves += sum(pod.uid not in moved for pod in pods)
        return spending(cluster).price, moves


def _worth(pod: Pod) -> float:
    return sum(amount * unit_price(resource) for resource, amount in pod.requests.wanted.items())


def lower_bound(cluster: Cluster) -> float:
    """An integer program that picks nodes so that their resources add up, for each set of nodes that pods are tied to.

    A pod may also stay where it is. Replicas that exclude each other need a node each. Other rules are left out.
    """
    import highspy

    columns, pods = cluster.columns, [pod for pod in tenants(cluster.pods.values()) if pod.node_name in cluster.nodes]
    demands: defaultdict[frozenset[int], Counter[str]] = defaultdict(Counter)
    room = {each: columns.allocatable[each] - columns.requested[each] for each in columns.allocatable.resources()}
    owned: defaultdict[object, list[Pod]] = defaultdict(list)
    for pod in pods:
        owned[pod.controller or pod.key].append(pod)
        for resource, amount in pod.requests.held.items():
            room[resource][columns.row_of[pod.node_name]] += amount
    model = highspy.Highs()
    model.silent()
    model.setOptionValue("mip_max_nodes", 2000)
    chosen = [model.addBinary(obj=price) for price in prices(cluster).tolist()]
    for replicas in owned.values():
        homes = {columns.row_of[pod.node_name] for pod in replicas}
        rows = frozenset((suitable(replicas[0], cluster) & uncordoned(cluster)).nonzero()[0].tolist()) | homes
        for pod in replicas:
            demands[rows].update(pod.requests.held)
        if _exclude_each_other(replicas[0]):
            model.addConstr(model.qsum(chosen[row] for row in rows) >= len(homes))
    for rows in {*demands, frozenset().union(*demands)}:
        for resource, amount in sum((each for own, each in demands.items() if own <= rows), Counter()).items():
            shares = (min(1.0, max(0, int(room[resource][row])) / amount) * chosen[row] for row in sorted(rows))
            model.addConstr(model.qsum(shares) >= 1)
    model.run()
    return float(model.getInfo().mip_dual_bound)


def _exclude_each_other(pod: Pod) -> bool:
    terms = pod.affinity.forbidden
    return bool(pod.containers.host_ports) or any(term.selects(pod.labels, pod.namespace, {}) for term in terms)
