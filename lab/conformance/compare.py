"""Asks the engine about a case, and says where its answer departs from kube-scheduler's."""

import re
from collections.abc import Iterator

from lab.conformance.case import Answer
from lab.controlplane import Object
from trimtab import testing
from trimtab.objects.decoder import Decoder
from trimtab.objects.pod import Pod
from trimtab.scheduling.config import parse_scheduler_config
from trimtab.scheduling.decision import Decision
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.framework import Preemption
from trimtab.scheduling.preemption import Search, rank
from trimtab.scheduling.versions import Version

_DEVICES_FAILED = 'running "DynamicResources" filter plugin: '


def _kind_of(error: str) -> str:
    """Without the pool and device that it names, which differ from node to node."""
    return re.sub(r"(device|pool) \S+/\S+", r"\1", error)


class Subject:
    """The engine, on one cluster."""

    def __init__(self, config: Object, dump: list[Object], version: Version) -> None:
        self._engine = Engine(parse_scheduler_config(config), version)
        self._cluster = testing.cluster(dump)
        self._decoder = Decoder()

    def decide(self, probe: Object) -> Decision:
        pod = self._decoder.convert(probe)
        assert isinstance(pod, Pod)
        return self._engine.decide(pod, self._cluster)

    def differences(self, ours: Decision, real: Answer) -> list[str]:
        pairs = self._pairs(ours, real)
        return [f"{what}\n  kube-scheduler: {its}\n  trimtab:        {own}" for what, its, own in pairs if its != own]

    def _pairs(self, ours: Decision, real: Answer) -> Iterator[tuple[str, object, object]]:
        if real.error:
            yield f"the node, after the error {real.error!r}", None, ours.node or ours.preemption
            if _DEVICES_FAILED in real.error:
                error, possible = _kind_of(real.error.removeprefix(_DEVICES_FAILED)), self._errors(ours)
                yield "the error", error, error if error in possible else possible
            return
        scored = sorted(ours.names[row] for row in ours.scoring.rows.tolist())
        yield "the feasible nodes", sorted(real.feasible), scored
        if real.feasible != set(scored):
            return
        for node in scored:
            its, own = real.scores.get(node, {}), ours.scores(node)
            for plugin in sorted(its.keys() | own.keys()):
                yield f"the score of {plugin} on {node}", its.get(plugin), own.get(plugin)
        if real.feasible:
            yield f"whether {real.node} is among the best nodes", True, real.node in ours.best_nodes
        elif ours.deallocation:  # what follows the summary is the API server's refusal to let it free the claim
            refusal = f'{ours.summary} resourceclaims.resource.k8s.io "{ours.deallocation.name}" is forbidden'
            yield "the message and the deallocation", (real.message or "")[: len(refusal)], refusal
        elif real.victims:
            yield from self._preemption_pairs(ours, real)
        else:
            yield "the message", real.message, ours.message
            yield "the preemption", None, ours.preemption and ours.preemption.node

    def _errors(self, ours: Decision) -> set[str]:
        """Those of all the nodes, since it is chance on which one kube-scheduler fails first."""
        filters = self._engine.profile_for(ours.pod).filters
        told = filters.run(ours.pod, self._cluster, ours.outcome.alive).told()
        return {_kind_of(each.reason) for _, each in told if each.fatal and each.mask.any()}

    def _preemption_pairs(self, ours: Decision, real: Answer) -> Iterator[tuple[str, object, object]]:
        # What follows the summary is the API server's refusal to delete the victims.
        yield "the message", (real.message or "")[: len(ours.message or "")], ours.message
        options = self._options(ours)
        victims = {node: sorted(each.key for each in option.victims) for node, option in options.items()}
        for node in sorted(real.victims.keys() | victims.keys()):
            yield f"the victims on {node}", sorted(real.victims.get(node, ())), victims.get(node, [])
        yield "whether it preempts", True, ours.preemption is not None
        if ours.preemption and real.node in options:
            yield (
                f"the ranks of {real.node} and {ours.preemption.node}",
                rank(options[real.node]),
                rank(ours.preemption),
            )

    def _options(self, ours: Decision) -> dict[str, Preemption]:
        filters = self._engine.profile_for(ours.pod).filters
        search = Search(ours.pod, self._cluster, filters, ours.outcome.resolvable())
        return {option.node: option for option in [*search.options(), *filter(None, [ours.preemption])]}
