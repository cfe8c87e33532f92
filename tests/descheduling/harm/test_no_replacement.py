from datetime import UTC, datetime

import pytest

from trimtab.analysis.simulation.what_if import WhatIf
from trimtab.descheduling.harm.quotas import quota_room
from trimtab.descheduling.harm.replacement import no_replacement, no_room_for_extra
from trimtab.descheduling.landing.replacement import renew
from trimtab.testing import cluster, node, pod, workload

NOW = datetime(2026, 6, 1, tzinfo=UTC)
GPU = "example.com/gpu"


def quota(hard, used=None, namespace="default", **spec):
    manifest = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "team", "namespace": namespace}}
    return manifest | {"spec": {"hard": hard, **spec}, "status": {"hard": hard, "used": used}}


def web(on=("a", "a"), **fields):
    resources = {"requests": {"cpu": "500m", "memory": "1Gi", GPU: 1}, "limits": {"cpu": "1", GPU: 1}}
    return workload("web", on, **{"containers": [{"name": "main", "resources": resources}]} | fields)


def judged(*manifests, rule=no_replacement):
    state = cluster(node("a"), *manifests)
    return rule(state.pods["default/web-0"], state)


@pytest.mark.parametrize(
    ("resource", "short", "full", "roomy"),
    [
        ("pods", 1, 2, 3),
        ("count/pods", 1, 2, 3),
        ("cpu", "999m", 1, "1500m"),
        ("requests.cpu", "999m", "1499m", 2),
        ("limits.cpu", 1, 2, 3),
        ("memory", "2047Mi", "2Gi", "3Gi"),
        (f"requests.{GPU}", 1, 2, 3),
    ],
)
def test_a_full_quota_admits_a_replacement_but_no_extra_pod(resource, short, full, roomy):
    def refused(rule):
        return [bool(judged(web(), quota({resource: hard}), rule=rule)) for hard in (short, full, roomy)]

    assert refused(no_replacement) == [True, False, False]
    assert refused(no_room_for_extra) == [True, True, False]


def test_the_reason_names_the_quota_and_its_amounts():
    assert judged(web(), quota({"memory": "1536Mi"})) == (
        "its replacement would be refused: quota default/team limits requests.memory to 1536Mi, "
        "other pods use 1Gi, and a new one needs 1Gi"
    )


@pytest.mark.parametrize(
    "other", [quota({"pods": 0}, namespace="other"), quota({"services": 0, "hugepages-2Mi": 0}, {"hugepages-2Mi": 9})]
)
def test_a_quota_on_something_else_is_no_obstacle(other):
    assert judged(web(), other) is None


def test_the_larger_of_the_status_and_the_pods_counts():
    assert judged(web(), quota({"pods": 3}, {"pods": 4}))
    state = cluster(node("a"), web(), quota({"pods": 3}, {"pods": 2}))
    first, second = state.pods.values()
    assert quota_room(second, state).pods == 1
    with state.trial():
        state.put(renew(first, state, NOW))
        assert no_room_for_extra(second, state)
    assert no_room_for_extra(second, state) is None


def test_a_lowered_quota_counts_before_its_status_follows():
    assert judged(web(), quota({"pods": 9}) | {"spec": {"hard": {"pods": 1}}})


def test_a_finished_pod_counts_only_as_an_object():
    done = pod("done", on="a") | {"status": {"phase": "Succeeded"}}
    assert judged(web(), done, quota({"pods": 2})) is None
    assert judged(web(), done, quota({"count/pods": 2}))


@pytest.mark.parametrize(("part", "hard"), [("requests", 1), ("limits", 2)])
def test_the_template_may_ask_for_more_than_the_pod_has(part, hard):
    manifests, bigger = web(), {"requests": {"cpu": "500m"}} | {part: {"cpu": "1100m"}}
    manifests[0]["spec"]["template"]["spec"] = {"containers": [{"name": "main", "resources": bigger}]}
    assert "needs 1100m" in judged(manifests, quota({f"{part}.cpu": hard}))


def test_a_quota_demands_its_resources_of_every_container():
    assert "demands limits.memory" in judged(web(), quota({"limits.memory": "1Ti"}))
    assert "demands requests.cpu" in judged(web(initContainers=[{"name": "init"}]), quota({"cpu": 99}))
    assert judged(web(resources={"limits": {"memory": "1Gi"}}), quota({"limits.memory": "1Ti"})) is None


def by_class(operator, *values):
    expression = {"scopeName": "PriorityClass", "operator": operator, "values": values}
    return {"scopeSelector": {"matchExpressions": [expression]}}


HIGH, DEADLINE, BEST_EFFORT = {"priorityClassName": "high"}, {"activeDeadlineSeconds": 9}, {"containers": [{}]}
FAR = {
    "affinity": {
        "podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "k", "namespaces": ["x"]}]}
    }
}


@pytest.mark.parametrize(
    ("scope", "inside", "outside"),
    [
        ({"scopes": ["BestEffort"]}, BEST_EFFORT, {}),
        ({"scopes": ["NotBestEffort"]}, {}, BEST_EFFORT),
        ({"scopes": ["Terminating"]}, DEADLINE, {}),
        ({"scopes": ["NotTerminating"]}, {}, DEADLINE),
        ({"scopes": ["CrossNamespacePodAffinity"]}, FAR, {}),
        (by_class("In", "high"), HIGH, {"priorityClassName": "low"}),
        (by_class("NotIn", "high"), {}, HIGH),
        (by_class("Exists"), HIGH, {}),
        (by_class("DoesNotExist"), {}, HIGH),
        (by_class("Exists") | {"scopes": ["Terminating"]}, HIGH | DEADLINE, HIGH),
    ],
)
def test_a_quota_covers_and_counts_only_the_pods_in_its_scopes(scope, inside, outside):
    assert judged(web(**inside), quota({"pods": 1}, **scope))
    assert judged(web(**outside), quota({"pods": 0}, **scope)) is None
    assert judged(web(**inside), pod("x", on="a", **{"cpu": 1} | outside), quota({"pods": 2}, **scope)) is None


def test_scaling_stops_at_the_quota_and_scaling_down_makes_room():
    state = cluster(node("a"), web(), workload("api", ["a"] * 2), quota({"pods": 5}, {"pods": 4}))
    said = WhatIf(state, NOW).scale("default/web=6")
    assert len(state.pods) == 5 and "3 pods would be refused: quota default/team limits pods to 5, pods use 5" in said
    WhatIf(state, NOW).scale("default/api=0")
    assert "refused" not in WhatIf(state, NOW).scale("default/web=5") and len(state.pods) == 5


def job(status=None, on=("a",), annotations=None, **spec):
    manifests = web(on, kind="Job", annotations=annotations)
    manifests[0] |= {"spec": manifests[0]["spec"] | spec, "status": status}
    return manifests


def rules(*rules):
    return {"podFailurePolicy": {"rules": rules}}


def disrupted(action):
    return {"action": action, "onPodConditions": [{"type": "DisruptionTarget"}]}


def exits(action, operator, *values):
    return {"action": action, "onExitCodes": {"operator": operator, "values": values}}


ONE_FAILURE = {"batch.kubernetes.io/job-index-failure-count": "1"}


@pytest.mark.parametrize(
    ("manifests", "word"),
    [
        (job(backoffLimit=0), "backoffLimit 0"),
        (job(backoffLimit=1), None),
        (job({"failed": 5}), None),
        (job({"failed": 6}), "backoffLimit 6"),
        (job({"uncountedTerminatedPods": {"failed": ["uid"]}}, backoffLimit=1), "backoffLimit 1"),
        (job({"conditions": [{"type": "Suspended", "status": "True"}]}, backoffLimit=0), None),
        (job({"failed": 9}, backoffLimitPerIndex=1), None),
        (job(backoffLimitPerIndex=1, annotations=ONE_FAILURE), "backoffLimitPerIndex 1"),
        (job(backoffLimit=0, **rules(disrupted("Ignore"))), None),
        (job(backoffLimit=0, **rules(disrupted("Count"))), "backoffLimit 0"),
        (job(**rules(disrupted("FailJob"))), "FailJob"),
        (job(backoffLimitPerIndex=3, **rules(disrupted("FailIndex"))), "FailIndex"),
        (job(**rules(exits("FailJob", "NotIn", 1), disrupted("Ignore"))), "FailJob"),
        (job(**rules(disrupted("Count"), exits("FailJob", "In", 137))), None),
        (job(**rules(exits("FailJob", "In", 42))), None),
        (job(backoffLimit=0, **rules(exits("FailJob", "In", 42), disrupted("Ignore"))), None),
    ],
)
def test_a_job_needs_a_retry(manifests, word):
    reason = judged(manifests)
    assert word in reason if word else reason is None


@pytest.mark.parametrize("planned", [True, False])
def test_an_eviction_that_the_status_lacks_has_used_a_retry(planned):
    state = cluster(node("a"), job(on=["a", "a"], backoffLimit=1))
    first, second = state.pods.values()
    state.remove("Pod", first.key)
    state.put(renew(first, state, NOW) if planned else first.changed(deleted=NOW))
    assert "backoffLimit 1" in no_replacement(second, state)


def guard(kind="Validating", rule=None, **fields):
    usual = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    client = {"service": {"namespace": "default", "name": "guard"}}
    webhook = {"name": "pods.example.com", "clientConfig": client, "rules": [usual | (rule or {})]} | fields
    metadata = {"name": "guard"}
    return [
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"selector": {"app": "web"}}},
        {"kind": f"{kind}WebhookConfiguration", "metadata": metadata, "webhooks": [webhook]},
    ]


def only(key, value):
    return {"matchLabels": {key: value}}


@pytest.mark.parametrize(
    ("manifests", "refused"),
    [
        (guard(), True),
        (guard("Mutating", failurePolicy="Fail"), True),
        (guard(failurePolicy="Ignore"), False),
        (guard(rule={key: ["*"] for key in ("apiGroups", "apiVersions", "operations", "resources")}), True),
        (guard(rule={"operations": ["UPDATE"]}), False),
        (guard(rule={"apiGroups": ["apps"]}), False),
        (guard(rule={"resources": ["pods/eviction"]}), False),
        (guard(rule={"scope": "Cluster"}), False),
        (guard(namespaceSelector=only("kubernetes.io/metadata.name", "default")), True),
        (guard(namespaceSelector=only("inject", "yes")), False),
        (guard(objectSelector=only("app", "web")), True),
        (guard(objectSelector=only("app", "other")), False),
        (guard(matchConditions=[{"name": "some", "expression": "request.userInfo.username != 'x'"}]), True),
        (guard(clientConfig={"url": "https://guard.example"}), False),
        (guard(clientConfig={"service": {"namespace": "default", "name": "other"}}), False),
    ],
)
def test_the_last_pod_of_a_webhook_that_its_creation_must_pass(manifests, refused):
    assert ("webhook pods.example.com" in (judged(web(["a"]), manifests) or "")) is refused


def test_only_a_ready_pod_behind_the_service_answers_for_it():
    assert judged(web(), guard()) is None
    assert judged(web(["a"]), pod("other", on="a", labels={"app": "web"}), guard()) is None
    assert judged(web(["a", None]), guard())
    assert judged(web(["a"]), pod("far", on="a", namespace="x", labels={"app": "web"}), pod("y", on="a"), guard())
    leaving = web()
    leaving[2]["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    assert judged(leaving, guard())
