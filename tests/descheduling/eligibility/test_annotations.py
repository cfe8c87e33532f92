import pytest

from tests.descheduling.plans import NOW, TAINTS, deployment, drain_check, moved, plan, retiring
from trimtab.analysis.drain.policies import Consent, Emptied
from trimtab.descheduling.eligibility.annotations import nearest_annotation
from trimtab.descheduling.options import PlanOptions
from trimtab.live.snapshot import redact
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, workload

EVICT = "descheduler.alpha.kubernetes.io/evict"


def annotated(values, manifests=None, key=EVICT):
    """`values` is by kind. The objects go through a snapshot's redaction."""
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}}
    manifests = [namespace, *(manifests or deployment("web", ["a", "b"]))]
    for each in manifests:
        if each["kind"] in values:
            each["metadata"].setdefault("annotations", {})[key] = values[each["kind"]]
    return cluster(retiring("a"), node("b"), redact(manifests))


@pytest.mark.parametrize(
    ("values", "holder"),
    [
        ({"Namespace": "false"}, "its Namespace default"),
        ({"Deployment": "False"}, "its Deployment web"),
        ({"ReplicaSet": "false", "Deployment": "true"}, "its ReplicaSet web"),
        ({"Deployment": "false", "Namespace": "true"}, "its Deployment web"),
        ({"Pod": "false", "ReplicaSet": "true"}, "it"),
        ({"Deployment": "true", "Namespace": "false"}, None),
        ({"Pod": "true", "ReplicaSet": "false"}, None),
    ],
    ids=str,
)
def test_the_nearest_opt_out_wins(values, holder):
    state = annotated(values)
    made = plan(state, TAINTS)
    assert moved(made) == ([] if holder else ["web-0"])
    assert [skip.detail.partition(" is annotated")[0] for skip in made.skipped] == ([holder] if holder else [])
    assert drain_check(state, Emptied(("a",)), Consent(), Engine(), NOW, PlanOptions()).safe is (holder is None)
    assert moved(plan(state, TAINTS, verify=False)) == ["web-0"]


@pytest.mark.parametrize("kind", ["StatefulSet", "Job"])
def test_other_workloads_opt_out(kind):
    (skip,) = plan(annotated({kind: "false"}, workload("web", ["a", "b"], kind=kind)), TAINTS).skipped
    assert f"its {kind} web is annotated" in skip.detail


@pytest.mark.parametrize("kind", ["ReplicaSet", "Deployment", "Namespace"])
@pytest.mark.parametrize(
    "protected",
    [{"volumes": [{"name": "v", "emptyDir": {}}]}, {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}],
)
def test_an_opt_in_above_the_pod_lifts_nothing(kind, protected):
    assert not plan(annotated({kind: "true"}, deployment("web", ["a", "b"], **protected)), TAINTS).moves


@pytest.mark.parametrize(("key", "found"), [("trimtab.io/window", ("its Deployment web", "x")), ("trimtab.io/x", None)])
def test_only_the_inherited_keys_are_kept_above_the_pod(key, found):
    state = annotated({"Deployment": "x"}, key=key)
    assert nearest_annotation(state.pods["default/web-0"], key, state) == found
