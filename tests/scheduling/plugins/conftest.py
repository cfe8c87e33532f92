"""Checks a row against the engine. With TRIMTAB_CONFIRM=1.34.3, that version's rows go to kube-scheduler as well."""

import os

import pytest

from lab.conformance.case import Case
from lab.conformance.compare import Subject
from lab.conformance.coverage import Coverage
from lab.conformance.reference import Reference, control_plane
from lab.conformance.run import compare
from trimtab.scheduling.versions import parse_version


@pytest.fixture(scope="session")
def reference():
    if version := os.environ.get("TRIMTAB_CONFIRM"):
        with control_plane(version) as plane:
            yield Reference(plane)
    else:
        yield None


@pytest.fixture
def check(reference):
    def check(plugin, row):
        configured = [{"name": plugin, "args": row.args}] if row.args else []
        profile = {"schedulerName": "default-scheduler", "plugins": row.plugins, "pluginConfig": configured}
        case = Case([profile], list(_flat(row.objects)), [row.pod])
        _check(plugin, row, Subject(case.config, case.objects, parse_version(row.version)).decide(row.pod))
        if reference and reference.version == row.version:
            assert [str(each) for each in compare(_admissible(case), reference, Coverage())] == []

    return check


def _check(plugin, row, decision):
    assert (row.fits, row.says, row.scores, row.preempts) != (None,) * 4
    if row.fits is not None:
        assert sorted(decision.names[each] for each in decision.scoring.rows) == row.fits.split()
    if row.says is not None:
        assert decision.node is None
        assert decision.preemption is None
        assert row.says in decision.message
    if row.scores is not None:
        assert len(decision.feasible_nodes) > 1
        scores = {node: decision.scores(node) for node in decision.feasible_nodes}
        assert {node: each[plugin] for node, each in scores.items() if plugin in each} == row.scores
    if row.preempts is not None:
        node, victims, _ = decision.preemption
        assert f"{node}: {' '.join(sorted(each.name for each in victims))}" == row.preempts


def _flat(objects):
    for each in objects:
        yield from _flat(each) if isinstance(each, list) else [each]


def _admissible(case):
    """An API server takes a pod's priority and overhead only from classes."""
    classes = {}

    def with_classes(manifest):
        spec = dict(manifest.get("spec", {}))
        if "priority" in spec:
            name = spec["priorityClassName"] = f"p{spec['priority']}{spec.get('preemptionPolicy', '').lower()}"
            policy = {"preemptionPolicy": spec.get("preemptionPolicy"), "value": spec["priority"]}
            classes[name] = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"} | policy
        if "overhead" in spec:
            spec["runtimeClassName"], fixed = "sandbox", {"handler": "x", "overhead": {"podFixed": spec["overhead"]}}
            classes["sandbox"] = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass"} | fixed
        return manifest | {"spec": spec} if manifest["kind"] == "Pod" else manifest

    objects, probes = list(map(with_classes, case.objects)), list(map(with_classes, case.probes))
    named = [each | {"metadata": {"name": name}} for name, each in classes.items()]
    return Case(case.profiles, named + objects, probes)
