"""Replacing a pool: which nodes can be emptied next, and how far that goes if each is replaced by its like."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from trimtab.analysis.drain.answer import Stuck
from trimtab.analysis.drain.playing import Outcome, Player
from trimtab.analysis.drain.policies import Emptied
from trimtab.analysis.drain.waiting import NO_NODE
from trimtab.analysis.simulation.nodes import add_copy, uncordoned
from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.new_nodes import beyond_new_nodes
from trimtab.descheduling.workloads import tenants


class Batch(NamedTuple):
    nodes: tuple[str, ...]
    """None, if no batch can be emptied."""
    outcome: Outcome
    passed_over: tuple[Stuck, ...]
    """What holds the nodes that were tried before these."""


class Replaced(NamedTuple):
    outcome: Outcome
    batches: tuple[tuple[str, ...], ...]
    """With the spare nodes, where the outcome is without."""
    spare: tuple[str, ...]
    """For each node that must be added first, the node that it should be like."""


def in_order(nodes: Collection[str], cluster: Cluster) -> list[str]:
    """The zones take turns, and in each the emptiest node is first: it needs the least room, and may be half done."""

    def load(node: str) -> tuple[int, int, str]:
        pods = list(tenants(cluster.pods_on(node)))
        return sum(pod.requests.wanted.get("cpu", 0) for pod in pods), len(pods), node

    zones = defaultdict(list)
    for node in sorted(nodes, key=load):
        zones[cluster.nodes[node].zone].append(node)
    return [node for turn in zip_longest(*zones.values()) for node in turn if node]


def next_batch(player: Player, pool: Emptied, queue: Sequence[str]) -> Batch:
    """Empties the first nodes of the queue that can be. It takes fewer than a batch only if no room would help."""
    chosen, rest, passed_over = list(queue[: pool.batch]), list(queue[pool.batch :]), list[Stuck]()
    while chosen:
        with player.cluster.trial() as trial:
            outcome = player.empty(pool.part(chosen))
            if not outcome.stuck:
                if len(chosen) < pool.batch and _short_of_room(passed_over, player.cluster):
                    break
                trial.keep()
                return Batch(tuple(chosen), outcome, tuple(passed_over))
        held = Counter(each.node for each in outcome.stuck)
        dropped = held.keys() - _short_of_room(outcome.stuck, player.cluster) or {held.most_common(1)[0][0]}
        passed_over += (each for each in outcome.stuck if each.node in dropped)
        chosen, rest = [node for node in chosen if node not in dropped] + rest[: len(dropped)], rest[len(dropped) :]
    return Batch((), Outcome(), tuple(passed_over))


def replace_pool(player: Player, pool: Emptied) -> Replaced:
    """The nodes are cordoned already. Where room runs out, it notes what is stuck and goes on with a spare node."""
    cluster, queue = player.cluster, in_order(pool.nodes, player.cluster)
    outcome, batches, spare = Outcome(), list[tuple[str, ...]](), list[str]()
    as_it_is: Outcome | None = None
    while queue:
        batch = next_batch(player, pool, queue)
        held = {each.node for each in batch.passed_over}
        if batch.nodes:
            outcome = outcome.then(batch.outcome)
            batches.append(batch.nodes)
            back = {node for node in batch.nodes if _renew(node, batch.outcome, player)}
            pool = replace(pool, nodes=tuple(node for node in pool.nodes if node not in back))
            queue = sorted((node for node in queue if node not in batch.nodes), key=held.__contains__)
            continue
        short = _short_of_room(batch.passed_over, cluster)
        if short and _add_spare(short[0], batch, player, pool, queue):
            spare.append(short[0])
            if not pool.resumed:  # else it stands for a replacement that is on its way
                as_it_is = as_it_is or outcome.then(Outcome(stuck=batch.passed_over))
            continue
        given_up = short[:1] or held
        outcome = outcome.then(Outcome(stuck=tuple(each for each in batch.passed_over if each.node in given_up)))
        queue = [node for node in queue if node not in given_up]
    return Replaced(as_it_is or outcome, tuple(batches), tuple(spare))


def _short_of_room(stuck: Sequence[Stuck], cluster: Cluster) -> list[str]:
    """The nodes that are held by nothing but what a new node might cure."""

    def lacks_node(each: Stuck) -> bool:
        pod = cluster.pods.get(each.pod)
        return each.code in NO_NODE and not (pod and beyond_new_nodes(pod, cluster))

    blocked = {each.node for each in stuck if not lacks_node(each)}
    return list(dict.fromkeys(each.node for each in stuck if each.node not in blocked))


def _add_spare(model: str, before: Batch, player: Player, pool: Emptied, queue: Sequence[str]) -> bool:
    """Unless it would bring the next batch no nearer."""
    with player.cluster.trial() as trial:
        add_copy(player.cluster.nodes[model], player.cluster)
        with player.cluster.trial():
            after = next_batch(player, pool, queue)
        if helps := bool(after.nodes) or len(after.passed_over) < len(before.passed_over):
            trial.keep()
    return helps


def _renew(node: str, outcome: Outcome, player: Player) -> bool:
    """Puts an emptied node's like in its place. Says whether that is the node itself, back for the pods tied to it."""
    cluster = player.cluster
    left = {move.owner_uid for move in outcome.moves if move.source == node and move.replaced and not move.to}
    waiting = [pod for owner in sorted(filter(None, left)) for pod in cluster.pods_of(owner) if pod.waiting]
    if comes_back := any(beyond_new_nodes(pod, cluster) for pod in waiting):
        cluster.put(uncordoned(cluster.nodes[node]))
    else:
        add_copy(cluster.nodes[node], cluster)
        for pod in list(cluster.pods_on(node)):
            cluster.remove("Pod", pod.key)
        cluster.remove("Node", node)
    for pod in waiting:
        player.start(pod)
    return comes_back
