import pytest

from tests.descheduling.plans import pod_rule, spread
from trimtab.descheduling.landing.replacement import likeness
from trimtab.testing import cluster, workload


def alike(**second):
    pods = cluster(workload("web", [None])[1], workload("web", [None, None], **second)[2]).pods.values()
    return len({likeness(pod) for pod in pods}) == 1


def test_replicas_are_alike_whatever_their_ordinals_and_notes():
    assert alike(labels={"apps.kubernetes.io/pod-index": "1"}, annotations={"ip": "10.0.0.2"})


@pytest.mark.parametrize(
    "difference",
    [
        {"cpu": 1},
        {"priority": 5},
        {"claims": ["data"]},
        {"labels": {"role": "primary"}},
        {"nodeSelector": {"disk": "ssd"}},
        {"tolerations": [{"operator": "Exists"}]},
        {"affinity": pod_rule("podAntiAffinity", "db")},
        {"topologySpreadConstraints": [spread("web")]},
        {"schedulerName": "other"},
        {"schedulingGates": [{"name": "wait"}]},
    ],
    ids=lambda difference: next(iter(difference)),
)
def test_whatever_a_scheduler_reads_sets_them_apart(difference):
    assert not alike(**difference)
