"""A whole comparison: cluster after cluster, until enough decisions have been compared."""

from collections.abc import Iterator
from typing import NamedTuple

from lab.conformance.case import Case
from lab.conformance.compare import Subject
from lab.conformance.coverage import Coverage
from lab.conformance.reference import Reference
from lab.conformance.shrink import alone
from lab.controlplane import Object, key_of
from trimtab.scheduling.config import DEFAULT_SCHEDULER, parse_scheduler_config
from trimtab.scheduling.plugins.node_ports import NodePorts
from trimtab.scheduling.versions import Version, parse_version


class Difference(NamedTuple):
    case: Case  # with its one probe
    dump: list[Object]  # as the API server had it, ending in the probe
    details: list[str]

    def __str__(self) -> str:
        return "\n".join([f"{key_of(self.case.probes[0])} differs in", *self.details[:6]])


def version_of(reference: Reference) -> Version:
    return parse_version(reference.version) or Version()


def compare(case: Case, reference: Reference, coverage: Coverage) -> Iterator[Difference]:
    case = _in_safe_order(case)
    dump, answers = reference.observe(case)
    subject = Subject(case.config, dump, version_of(reference))
    for probe, (stored, real) in zip(case.probes, answers, strict=True):
        ours = subject.decide(stored)
        coverage.add(ours, real)
        if details := subject.differences(ours, real):
            yield Difference(alone(case, probe), [*dump, stored], details)


def _in_safe_order(case: Case) -> Case:
    """Probes whose profile ignores host ports go last.

    One of them can be sent to a node where its port is taken. When the binding is refused, kube-scheduler frees the
    port, although the other pod still has it.
    """
    blind = {
        each.name for each in parse_scheduler_config(case.config).profiles if NodePorts not in each.points["filter"]
    }
    return case._replace(
        probes=sorted(case.probes, key=lambda probe: probe["spec"].get("schedulerName", DEFAULT_SCHEDULER) in blind)
    )
