"""The values for surges and steering, and the plain manifests that do the same."""

import pytest
import yaml

from lab.chart.helm import CHART, NAMESPACE, HelmFailure
from tests.chart.releases import ON, args, granted, named, of_kind, pod, rights

LIVE = {"dryRun": False, "cleanupHook": True}
BOTH = LIVE | {"surge": True, "steer": True}
LISTS = {
    *("list deployments.apps", "list networkpolicies.networking.k8s.io", "list resourcequotas"),
    *("list horizontalpodautoscalers.autoscaling", "list nodepools.karpenter.sh"),
    *(f"list {kind}webhookconfigurations.admissionregistration.k8s.io" for kind in ("mutating", "validating")),
}
ADDED = {
    "surge": {"patch pods"},
    "steer": {"patch pods", "patch pods/status", "list configmaps trimtab-state", "watch configmaps trimtab-state"},
}


def plain(name):
    return list(yaml.safe_load_all((CHART.parents[1] / "deploy" / f"descheduler-{name}.yaml").read_text()))


@pytest.fixture(scope="module")
def neither(helm):
    return helm.render(LIVE)


@pytest.mark.parametrize("way", ADDED)
@pytest.mark.parametrize("on", [True, ON])
def test_each_brings_its_flag_and_only_its_rights(helm, neither, way, on):
    objects = helm.render(LIVE | {way: on, "ui": ON})
    for component in ("descheduler", "ui"):
        assert {"--surge", "--steer"} & set(args(objects, component)) == {f"--{way}"}
    assert rights(objects, "descheduler") - rights(neither, "descheduler") == ADDED[way]
    assert {right.replace("trimtab-descheduler", "trimtab-state") for right in granted(plain(way))} == ADDED[way]
    assert bool(of_kind(objects, "MutatingWebhookConfiguration")) is (way == "steer")
    assert named(objects, "ValidatingAdmissionPolicyBinding", "descheduler") and named(objects, "Job", "cleanup")


def test_surging_where_needed_brings_the_confined_right_and_no_flag(helm, neither):
    objects = helm.render(LIVE | {"surge": {"whereNeeded": True}})
    assert args(objects) == args(neither)
    assert rights(objects, "descheduler") - rights(neither, "descheduler") == {"patch pods"}
    assert named(objects, "ValidatingAdmissionPolicyBinding", "descheduler") and named(objects, "Job", "cleanup")


def test_whatever_plans_may_list_what_decides_on_a_replacement(everything):
    for component in ("descheduler", "ui", "sentinel"):
        assert rights(everything, component) >= LISTS
    assert granted(plain("addon-role")) >= LISTS and not rights(everything, "scheduler") & LISTS


def test_the_sentinel_plans_as_the_descheduler_does(helm):
    values = {"kind": "Deployment", "steer": True, "surge": True, "sentinel": ON, "cmdOptions": {"move-jobs": True}}
    assert {"--steer", "--surge", "--move-jobs"} <= {
        arg.removesuffix("=true") for arg in args(helm.render(values), "sentinel")
    }


def test_the_sentinel_follows_the_pods_and_needs_no_descheduler(helm):
    objects = helm.render({"descheduler": {"enabled": False}, "sentinel": ON})
    assert {"watch pods", "watch events", "watch services", "watch replicasets.apps"} <= rights(objects, "sentinel")
    assert not [arg for arg in args(objects, "sentinel") if arg.startswith(("--policy", "--metrics-url"))]


def test_outages_are_allowed_only_by_their_value(helm, everything):
    objects = helm.render({"allowOutage": True, "ui": ON, "sentinel": ON})
    for component in ("descheduler", "ui", "sentinel"):
        assert "--allow-outage" in args(objects, component) and "--allow-outage" not in args(everything, component)
    assert "noOutage" not in str(of_kind(objects, "ConfigMap"))


def test_a_release_that_lacks_the_values_has_neither(helm, neither):
    assert helm.render(LIVE | dict.fromkeys(("surge", "steer", "admissionPolicy"))) == neither
    assert not of_kind(neither, "Job") and not of_kind(neither, "ValidatingAdmissionPolicy")


def test_a_dry_run_plans_with_both_and_can_edit_nothing(helm):
    objects, without = helm.render(BOTH | {"dryRun": True}), helm.render({})
    assert {"--surge", "--steer"} <= set(args(objects))
    assert rights(objects, "descheduler") == rights(without, "descheduler")
    assert [each["kind"] for each in objects] == [each["kind"] for each in without]


def test_the_default_roles_can_write_the_state(neither):
    verbs = ("get", "create", "patch")
    assert {f"{verb} configmaps trimtab-state" for verb in verbs} <= rights(neither, "descheduler")
    assert {f"{verb} configmaps trimtab-descheduler" for verb in verbs} <= granted(plain("addon-role"))


def test_openshift_gets_the_rights_for_owner_references(helm):
    objects = helm.render(BOTH, "--api-versions=security.openshift.io/v1")
    for component in ("descheduler", "cleanup"):
        assert {"delete pods", "update replicasets/finalizers.apps"} <= rights(objects, component)


def test_the_cleanup_may_lift_holds_only_where_there_can_be_some(helm):
    holding = {"profiles": [{"name": "one", "plugins": {"balance": {"enabled": ["Consolidate"]}}}]}
    usual = rights(helm.render(BOTH), "cleanup")
    assert {right for right in usual if not right.startswith(("list", "watch"))} == {
        "patch pods",
        "create pods/eviction",
    }
    assert rights(helm.render(BOTH | {"deschedulerPolicy": holding}), "cleanup") - usual == {"get nodes", "patch nodes"}


def test_cert_manager_and_the_plain_manifests(helm):
    objects = helm.render(LIVE | {"steer": ON | {"certManager": ON}})
    configuration = named(objects, "MutatingWebhookConfiguration", "webhook")
    certificate = named(objects, "Certificate", "webhook")["spec"]
    assert configuration["metadata"]["annotations"] == {
        "cert-manager.io/inject-ca-from": f"{NAMESPACE}/trimtab-webhook"
    }
    assert {"name": "webhook", "secret": {"secretName": certificate["secretName"]}} in pod(objects)["volumes"]
    assert certificate["dnsNames"] == [f"trimtab-webhook.{NAMESPACE}.svc"]
    assert certificate["issuerRef"]["name"] == named(objects, "Issuer", "webhook")["metadata"]["name"]
    assert not of_kind(objects, "Secret")

    theirs = named(plain("steer"), "MutatingWebhookConfiguration", "webhook")["webhooks"]
    assert yaml.safe_load(yaml.safe_dump(configuration["webhooks"]).replace(NAMESPACE, "kube-system")) == theirs
    assert theirs[0]["failurePolicy"] == "Ignore"
    ours, theirs = (
        named(each, "ValidatingAdmissionPolicy", "descheduler") for each in (objects, plain("admission-policy"))
    )
    assert ours["spec"] | {"matchConditions": None} == theirs["spec"] | {"matchConditions": None}
    for subject in plain("surge")[1]["subjects"]:
        assert f":{subject['namespace']}:{subject['name']}'" in theirs["spec"]["matchConditions"][0]["expression"]


def test_an_issuer_of_ones_own(helm):
    issuer = {"kind": "ClusterIssuer", "name": "ca"}
    objects = helm.render(LIVE | {"steer": ON | {"certManager": ON | {"issuerRef": issuer}}})
    assert named(objects, "Certificate", "webhook")["spec"]["issuerRef"] == issuer and not of_kind(objects, "Issuer")


def test_an_old_cluster_must_give_up_the_policy_knowingly(helm):
    with pytest.raises(HelmFailure, match=r"needs Kubernetes 1\.30"):
        helm.render(BOTH, "--kube-version=1.29.0")
    objects = helm.render(BOTH | {"admissionPolicy": {"enabled": False}}, "--kube-version=1.29.0")
    assert not of_kind(objects, "ValidatingAdmissionPolicy")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"steer": True, "schedule": "0 3 * * *"}, "set kind to Deployment"),
        ({"surge": "yes"}, "surge"),
        ({"surge": True, "cmdOptions": {"no-verify": True}}, "need verified moves"),
        ({"cmdOptions": {"surge": True}}, "use the value surge.enabled"),
        (BOTH | {"cmdOptions": {"tls-cert-file": "a"}}, "use the value steer.certManager"),
    ],
)
def test_bad_values_are_named(helm, values, message):
    with pytest.raises(HelmFailure, match=message):
        helm.render(values)


@pytest.mark.parametrize("component", ["sentinel", "ui"])
def test_reading_the_brake_is_a_right_of_its_own(helm, everything, component):
    objects = helm.render({component: ON, "rbac": {"brake": True}})
    assert rights(objects, component) - rights(everything, component) == {"get configmaps trimtab-state"}
    flag = f"--state-configmap={NAMESPACE}/trimtab-state"
    assert flag in args(objects, component)
    assert (flag in args(everything, component)) is (component == "ui")  # without the right, a sentinel would be blind
