"""The chart's interceptor: what it renders, and that this is enough on a real API server."""

import re

import pytest
from prometheus_client import generate_latest

from lab.chart.helm import NAMESPACE, Helm, HelmFailure
from lab.chart.hooks import BY_ENDPOINTS, route_webhook, with_cleanup
from lab.chart.pods import LocalPod
from lab.controlplane import Api, is_ready, key_of, wait_for
from lab.controlplane.interceptors import evict
from tests.chart.releases import ON, args, dashboards, named, of_kind, pod, queries, rights, rule_groups
from tests.chart.test_moves import assert_as_before, refusal, serve, web
from trimtab.descheduling.release import DO_NOT_DISRUPT
from trimtab.descheduling.workloads import RELEASED
from trimtab.kube.resources import Resource
from trimtab.live.interceptor.program import READ_KINDS
from trimtab.live.interceptor.record import Metrics

ALONE = {"descheduler": {"enabled": False}, "interceptor": True}
LIVE = ALONE | {"dryRun": False}
HOOK = "ValidatingWebhookConfiguration"
READS = {f"{verb} {Resource.of(kind)}" for kind in READ_KINDS for verb in ("list", "watch")}
WATCHING = READS | {"create events.events.k8s.io", "get configmaps trimtab-state"}


@pytest.fixture(scope="module")
def live(helm):
    return helm.render(LIVE | {"cleanupHook": True})


def test_it_has_two_spread_replicas_and_a_budget(live):
    (deployment,) = of_kind(live, "Deployment")
    assert (deployment["spec"]["replicas"], deployment["spec"]["strategy"]["rollingUpdate"]["maxSurge"]) == (2, 0)
    assert len(pod(live, "interceptor")["topologySpreadConstraints"]) == 2
    assert named(live, "PodDisruptionBudget", "interceptor")["spec"]["maxUnavailable"] == 1
    assert {"--dry-run=false", "--replicas=2"} <= set(args(live, "interceptor"))


def test_it_may_patch_pods_under_the_policy_and_neither_evict_nor_delete(live):
    writes = {"patch pods", "create configmaps trimtab-state", "patch configmaps trimtab-state"}
    assert rights(live, "interceptor") == WATCHING | writes
    assert named(live, "ValidatingAdmissionPolicyBinding", "interceptor")
    assert {right for right in rights(live, "cleanup") if not right.startswith(("list", "watch"))} == {"patch pods"}


def test_the_webhook_fails_open_and_a_namespace_can_opt_out(live):
    (hook,) = named(live, HOOK, "interceptor-webhook")["webhooks"]
    assert (hook["failurePolicy"], hook["rules"][0]["resources"]) == ("Ignore", ["pods/eviction"])
    assert hook["namespaceSelector"]["matchExpressions"][0]["key"] == "trimtab.io/intercept"
    assert hook["clientConfig"]["caBundle"] == named(live, "Secret", "interceptor-webhook")["data"]["ca.crt"]


def test_a_dry_run_may_only_record(helm):
    objects = helm.render(ALONE)
    assert ("--dry-run=true" in args(objects, "interceptor"), rights(objects, "interceptor")) == (True, WATCHING)
    assert (len(of_kind(objects, HOOK)), of_kind(objects, "Job")) == (1, [])


def test_its_values(helm):
    selector = {"matchLabels": {"team": "shop"}}
    values = ON | {"replicas": 3, "recoveryTimeout": "90s", "namespaceSelector": selector, "certManager": ON}
    objects = helm.render({"interceptor": values | {"cmdOptions": {"max-surges": 5}}})
    assert {"--replicas=3", "--recovery-timeout=90s", "--max-surges=5"} <= set(args(objects, "interceptor"))
    configuration, certificate = (named(objects, kind, "interceptor-webhook") for kind in (HOOK, "Certificate"))
    assert configuration["webhooks"][0]["namespaceSelector"] == selector
    assert list(configuration["metadata"]["annotations"].values()) == [f"{NAMESPACE}/trimtab-interceptor-webhook"]
    assert pod(objects, "interceptor")["volumes"][0]["secret"]["secretName"] == certificate["spec"]["secretName"]
    with pytest.raises(HelmFailure, match=r"use the value interceptor\.replicas"):
        helm.render({"interceptor": ON | {"cmdOptions": {"replicas": 1}}})


def test_the_dashboard_and_the_alerts_read_what_it_serves(everything, promtool):
    panels = [query for panel in dashboards(everything)["interceptor"]["panels"] for query in queries(panel, "j", "5m")]
    (alerts,) = (group["rules"] for group in rule_groups(everything) if group["name"] == "trimtab-interceptor")
    text, served = " ".join([*panels, *(each["expr"] for each in alerts)]), generate_latest(Metrics().registry).decode()
    outcomes = {each for choice in re.findall(r'outcome=~"([^"]+)"', text) for each in choice.split("|")}
    assert outcomes and outcomes <= set(re.findall(r'evictions_total.*outcome="(\w+)"', served))
    assert set(re.findall(r"trimtab_\w+", text)) <= set(re.findall(r"^trimtab_\w+", served, re.MULTILINE))
    promtool([{"name": "panels", "rules": [{"record": f"p{n}", "expr": query} for n, query in enumerate(panels)]}], [])


@pytest.mark.parametrize("values", [{}, {"interceptor": None}], ids=["by default", "in an older release's values"])
def test_it_is_off(helm, values):
    assert not [each for each in helm.render(values) if "interceptor" in each["metadata"]["name"]]


@pytest.mark.long
@pytest.mark.timeout(900)
def test_installed_alone_its_rights_suffice_and_an_uninstall_gives_back(own_plane, program):
    def notes(name):
        return plane.api.get("Pod", name)["metadata"].get("annotations", {})

    def trimtab(*words):
        process = plane.trimtab(*words, f"--kubeconfig={plane.kubeconfig}")
        assert process.wait() == 0, process.log()
        return process.log()

    with own_plane(BY_ENDPOINTS) as plane:
        helm, kubelets = Helm(program("helm"), plane.kubeconfig), serve(plane)
        helm.install(LIVE)
        account = Api(plane.port, plane.authority.ca_file, plane.token_for(f"{NAMESPACE}/trimtab-interceptor"))
        relabel = {"metadata": {"labels": {"team": "other"}}}
        wait_for(lambda: "no label" in refusal(account, web(plane)[0], relabel), "the policy to be in force")
        interceptor = LocalPod(plane, "interceptor")
        interceptor.wait_until_ready()
        route_webhook(plane, interceptor, HOOK)

        def is_heard():
            evict(plane, "default/none")
            return 'outcome="ignored"} 1' in interceptor.ask("/metrics")[1]

        wait_for(is_heard, "the API server to call the webhook")
        old = key_of(web(plane)[0])
        assert evict(plane, old).status == 429
        wait_for(lambda: RELEASED in notes(old) and DO_NOT_DISRUPT not in notes(old), "the marks to come off")
        assert evict(plane, old) is None
        wait_for(lambda: plane.api.list("Event", fields="reportingComponent=trimtab.interceptor"), "the Event")
        (moved,) = wait_for(lambda: len(pods := web(plane)) == 1 and pods, "the old pod to go")
        assert is_ready(moved)

        def surge():
            wait_for(lambda: evict(plane, key_of(moved)).status == 429 and len(web(plane)) == 2, "another surge")

        kubelets.starts = lambda _: False
        surge()
        assert f"{NAMESPACE}/trimtab-state" in trimtab("pause", "--interceptor")
        assert_as_before(plane, moved)
        trimtab("resume", "--interceptor")
        surge()
        assert "forbidden" not in interceptor.process.log().lower()
        interceptor.process.kill()
        with_cleanup(plane, lambda: helm.run("uninstall", "trimtab"))
        assert_as_before(plane, moved)
        assert plane.api.list(HOOK) == []
