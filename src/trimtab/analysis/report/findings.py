"""The findings about Pending pods, drains, autoscalers and money, and the order of all findings."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from msgspec.structs import replace

from trimtab.analysis.remedies.search import Adviser
from trimtab.analysis.report.policies import Offer
from trimtab.analysis.report.record import Block, Finding, Headroom, Savings, Severity, Upgrade
from trimtab.analysis.report.risks import LONE, NO_ROOM
from trimtab.cluster.state import Cluster
from trimtab.descheduling.harm.availability import serves, workload_pods
from trimtab.descheduling.operators import is_primary, operator_of
from trimtab.descheduling.wording import count, some
from trimtab.descheduling.workloads import workload_of
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine

_ADVISED = 12  # workloads; a search for remedies looks at every node
_ORDER = (
    *("refused", "pending", "one-node", "majority-in-node", "drain-budget", "one-zone", "majority-in-zone"),
    *("zone-capacity", "upgrade-outage", "drain-no-room", "autoscaler", LONE, "drain-no-owner", "empty-nodes"),
    *("consolidate", "zone-spread", "zone-volume", "zone-placement", "drain-mark"),
)


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Lone replicas become one line, as do the outages of an upgrade, and the zones that lack room."""
    kinds = defaultdict[str, list[Finding]](list)
    for finding in findings:
        kinds[finding.kind].append(finding)
    if names := tuple(sorted(each.subject for each in kinds.pop(LONE, ()))):
        detail = f"One Ready pod each, so the loss of its node is an outage: {some(names)}."
        fix = "For those that matter, and can run twice:\nreplicas: 2"
        kinds[LONE] = [Finding(Severity.WARNING, LONE, count(len(names), "workload"), detail, fix, len(names), names)]
    if names := tuple(sorted(each.subject for each in kinds.pop("upgrade-outage", ()))):
        detail = f"Down during a node upgrade, although they could stay up: {some(names)}."
        fix = "Run `trimtab interceptor`, which holds an eviction until a replacement serves, or use `trimtab drain`."
        subject = count(len(names), "workload")
        kinds["upgrade-outage"] = [Finding(Severity.WARNING, "upgrade-outage", subject, detail, fix, len(names), names)]

    for kind in [kind for kind, found in kinds.items() if kind.startswith("zone-") and found[1:]]:
        worst = max(kinds[kind], key=lambda each: each.size)
        others = [each.subject for each in kinds[kind] if each is not worst]
        members = tuple(sorted({name for each in kinds[kind] for name in each.members}))
        kinds[kind] = [replace(worst, detail=f"{worst.detail} Likewise {some(others)}.", members=members)]

    def rank(each: Finding) -> tuple[int, int, int, str]:
        return list(Severity).index(each.severity), _ORDER.index(each.kind), -each.size, each.subject

    return tuple(sorted((each for found in kinds.values() for each in found), key=rank))


def pending(cluster: Cluster, engine: Engine, now: datetime) -> Iterator[Finding]:
    """Of a cluster in which those that fit have been placed. A gated pod waits on purpose."""
    waiting, adviser = defaultdict[str, list[Pod]](list), Adviser(cluster, engine, now)
    for pod in engine.queue(cluster):
        if not engine.profile_for(pod).held_back(pod):
            waiting[workload_of(pod, cluster)].append(pod)
    for number, (workload, pods) in enumerate(sorted(waiting.items(), key=lambda item: (-len(item[1]), item[0]))):
        decision = engine.decide(pods[0], cluster, preempt=False)
        remedies = adviser.advise(decision).remedies if number < _ADVISED else ()
        if remedies:
            fix = "Or ".join(f"{text}{'' if text.endswith('?') else '.'} " for text in map(str, remedies[:2])).strip()
            fix = fix if fix.startswith("nodeSelector") else fix[0].upper() + fix[1:]
        else:
            fix = f"See what keeps it off each node:\ntrimtab explain {shlex.quote(pods[0].key)}"
        why = "The pods before it in the queue take its room." if decision.node else decision.summary
        detail = f"No node takes {count(len(pods), 'pod')}. {why}"
        yield Finding(Severity.CRITICAL, "pending", workload, detail, fix, len(pods))


def drains(upgrade: Upgrade, cluster: Cluster) -> Iterator[Finding]:
    groups = defaultdict[tuple[str, str], list[Block]](list)
    for block in (*upgrade.blocked, *upgrade.marked):
        groups[block.cause, block.workload].append(block)
    for (cause, workload), blocks in groups.items():
        nodes, block = tuple(each.node for each in blocks), blocks[0]
        severity, detail, fix = _of_block(block, some(nodes), cluster)
        yield Finding(severity, f"drain-{cause.replace(' ', '-')}", workload, detail, fix, len(nodes), nodes)
    for workload in sorted(set(upgrade.down) - set(upgrade.down_with_interceptor)):
        yield Finding(Severity.WARNING, "upgrade-outage", workload, "", "")


def _of_block(block: Block, nodes: str, cluster: Cluster) -> tuple[Severity, str, str]:
    if block.cause == "budget":
        pod = cluster.pods[block.pod]
        if is_primary(pod) and sum(map(serves, workload_pods(pod, cluster))) > 1:
            detail = f"Blocks the drain of {nodes} until its operator has switched over: {block.detail}."
            return (
                Severity.WARNING,
                detail,
                f"Allow time for that, or use:\ntrimtab drain {shlex.quote(block.node)}",
            )
        return Severity.CRITICAL, f"Blocks the drain of {nodes}: {block.detail}.", _budget_fix(block, cluster)
    if block.lacking:
        _, why, fix = NO_ROOM[block.lacking]
        if block.lacking == "capacity":
            fix = f"Add a node first. To see what is missing:\ntrimtab drain --check {shlex.quote(block.node)}"
        return Severity.WARNING, f"A drain or a loss leaves its pods with no node, {why}: {nodes}.", fix
    if block.cause == "no owner":
        detail = f"Has no controller, so kubectl drain refuses {nodes}, and an upgrade deletes it for good."
        return Severity.WARNING, detail, "Run it from a Deployment or a Job, or delete it."
    detail = f"Keeps autoscalers and trimtab from draining {nodes}: {block.detail}."
    return Severity.INFO, detail, "Remove the annotation, unless that is meant."


def _budget_fix(block: Block, cluster: Cluster) -> str:
    pod = cluster.pods[block.pod]
    budget, *others = cluster.budgets_for(pod)
    if others:
        return f"Keep one of its budgets: delete {some([each.key for each in others])}, or narrow the selectors."
    if not (budget.has_status and budget.observed):
        return f"See why its status is stale:\nkubectl describe pdb -n {budget.namespace} {budget.name}"
    if budget.current_healthy < budget.expected_pods and budget.desired_healthy < budget.expected_pods:
        unready = f"Only {budget.current_healthy} of its {budget.expected_pods} pods are Ready. Mend the others"
        return (
            f"{unready}." if pod.ready else f"{unready}, or add to the budget:\nunhealthyPodEvictionPolicy: AlwaysAllow"
        )
    if is_primary(pod) and (operator := operator_of(pod)):
        return f"Give it a second instance. {operator.name} then switches over once the node is cordoned."
    if block.lifted_by_interceptor:
        return "Run `trimtab interceptor` or use `trimtab drain`, which start the replacement first. Or add a replica."
    first = "Run a second replica, and let" if budget.expected_pods == 1 else "Let"
    return f"{first} one pod go. In the budget {budget.key}, in place of its limit:\nmaxUnavailable: 1"


def autoscalers(found: Sequence[Headroom]) -> Iterator[Finding]:
    for each in (each for each in found if each.limit in ("quota", "nodes")):
        detail = f"Only {each.fit:,} of its autoscaler's {each.maximum:,} replicas fit: {each.detail}."
        if each.new_node:
            way = f"A node autoscaler could add the rest, on nodes like {each.new_node}. Without one, add them, or set"
        else:
            way = (
                "Raise the quota, or set"
                if each.limit == "quota"
                else "No node autoscaler helps. Ease its rules, or set"
            )
        fix = f"{way} in {each.autoscaler}:\nmaxReplicas: {max(1, each.fit)}"
        yield Finding(Severity.WARNING, "autoscaler", each.workload, detail, fix, each.maximum - each.fit)


def waste(savings: Savings) -> Iterator[Finding]:
    if empty := savings.empty:
        detail = f"Empty but for DaemonSets, at {savings.money(savings.empty_price)} a month: {some(empty)}."
        fix = "Remove them, or lower their pools' minimum size, unless they are the room that a lost zone needs."
        yield Finding(Severity.INFO, "empty-nodes", count(len(empty), "node"), detail, fix, len(empty), empty)
    if freed := tuple(sorted(set(savings.nodes) - set(empty))):
        price = savings.money(savings.before - savings.after - savings.empty_price)
        detail = f"Consolidate frees at least {price} a month in {count(savings.moves, 'move')}: {some(freed)}."
        fix = Offer.PACK.advice
        yield Finding(Severity.INFO, "consolidate", count(len(freed), "node"), detail, fix, len(freed), freed)
