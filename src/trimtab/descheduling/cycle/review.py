"""A plan goes stale. These look at a move again, against the cluster as it is now."""

from collections.abc import Iterable
from dataclasses import replace

from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.target import Target
from trimtab.descheduling.methods.surge import REVISION_LABEL
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.planner.validator import Validator
from trimtab.descheduling.release import own_annotations
from trimtab.objects.meta import FrozenMap
from trimtab.objects.pod import Pod


def review(command: Command, validator: Validator) -> Command | Refusal:
    """Makes the move in the validator's cluster, and gives it as it now stands."""
    move, pod = command.move, validator.cluster.pods.get(command.move.pod)
    if pod is None or pod.uid != move.uid or pod.terminating or pod.node_name not in validator.cluster.nodes:
        return Refusal(Code.GONE, "it is gone, or already leaving")
    if pod.phase != command.pod.phase:
        return Refusal(Code.GONE, f"it is now {pod.phase}")
    if pod.labels != command.pod.labels:
        return Refusal(Code.NO_GAIN, "its labels have changed since the plan")  # the strategy picked it by them
    candidate, terms = replace(command.candidate, pod=pod, to=move.to or ""), command.candidate.terms
    with command.goal.way.arranged(validator.cluster):
        landing = (
            validator.filtered(pod, terms.filters) or validator.objection(candidate) or validator.carry_out(candidate)
        )
    if isinstance(landing, Refusal):
        return landing
    fresh = replace(move, to=landing.node, certainty=landing.confidence, steered=landing.steered, among=landing.among)
    return Command(replace(fresh, harm=landing.harm, method=landing.method), candidate)


def group_refusal(rest: Iterable[Command], validator: Validator) -> Refusal | None:
    """A group goes on only while all that is left of it still can. A pod that has gone by itself is no obstacle."""
    with validator.cluster.trial():
        for command in rest:
            if isinstance(result := review(command, validator), Refusal) and result.code != Code.GONE:
                return result.after(f"{command.move.pod}, of its group, stays:")
    return None


def judge(command: Command, replacement: Pod, cluster: Cluster) -> str | None:
    """Why a bound replacement is a miss, or None if it meets the move's goal."""
    move, node = command.move, replacement.node_name
    if move.restart or node == move.to:
        return None
    if node == move.source:
        return f"it came back to {node}"
    if move.source not in cluster.nodes:
        return None  # Staying is no alternative to compare with.
    with cluster.trial():
        cluster.remove("Pod", replacement.key)
        cluster.put(command.pod)
        target = Target(command.pod, command.goal, move.strategy, (), cluster)
        if node not in cluster.nodes or target.good[cluster.columns.row_of[node]]:
            return None
    return f"it landed on {node}, which does not {command.goal.aim}"


def protection(command: Command, released: Pod, validator: Validator) -> Refusal | None:
    """Why a released pod must stay after all. Minutes may have passed since its move was validated."""
    labels = FrozenMap({**released.labels, REVISION_LABEL: command.pod.labels[REVISION_LABEL]})
    pod = released.changed(labels=labels, annotations=own_annotations(released), owners=command.pod.owners)
    if refusal := validator.filtered(pod, command.candidate.terms.filters):
        return refusal
    outage = validator.outage(pod)
    return Refusal(Code.OUTAGE, f"even beside its replacement, {outage}") if outage else None
