"""Configurations and pods from 1.35 to 1.37: what is accepted, what is doubted, and what a snapshot keeps."""

import pytest

from trimtab.errors import InputError
from trimtab.live.snapshot import redact
from trimtab.objects.decoder import Decoder
from trimtab.scheduling.config import parse_scheduler_config, spelled_out
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.queue_hints import awaited_after, changes
from trimtab.scheduling.versions import Version
from trimtab.testing import cluster, node, pod

RESTARTS = "RestartAllContainersOnContainerExits"
RESTARTING = {"name": "c", "restartPolicy": "Never", "restartPolicyRules": [{"action": "RestartAllContainers"}]}
UNMODELLED = {
    "workloadRef": {"name": "train", "podGroup": "workers"},
    "schedulingGroup": {"podGroupName": "train"},
    "evictionResponders": [{"name": "example.com/migrate"}],
}
read = Decoder().convert


def enabled(*names):
    return {"enabled": [{"name": name} for name in names]}


def configured(**plugins):
    return parse_scheduler_config({"profiles": [{"plugins": plugins}]})


def test_the_newer_points_and_plugins_leave_an_ordinary_pod_verified():
    config = configured(
        multiPoint=enabled("NodeDeclaredFeatures", "GangScheduling", "TopologyPlacementGenerator"),
        placementGenerate={},
        placementScore=enabled("NodeResourcesFit", "PodGroupPodsCount"),
        podGroupPostFilter=enabled("DynamicResources", "DefaultPreemption"),
    )
    state, engine = cluster(node("a"), pod("plain")), Engine(config, Version(36))
    assert (config.unsupported, engine.warnings, engine.doubt(state.pods["default/plain"])) == ((), [], None)
    assert [each.node for each in engine.place(state)] == ["a"]


def test_a_plugin_is_refused_at_a_newer_point_that_it_does_not_extend():
    with pytest.raises(InputError, match="NodePorts does not extend placementScore"):
        configured(placementScore=enabled("NodePorts"))


def test_a_printed_configuration_names_a_newer_default_only_if_the_file_did():
    assert "NodeDeclaredFeatures" not in str(spelled_out(configured()))
    assert "NodeDeclaredFeatures" in str(spelled_out(configured(multiPoint=enabled("NodeDeclaredFeatures"))))


@pytest.mark.parametrize(("minor", "warned"), [(31, True), (35, False), (36, False), (37, True)])
def test_only_a_version_that_was_not_compared_is_warned_of(minor, warned):
    assert any("estimates" in each for each in Engine(version=Version(minor)).warnings) == warned


@pytest.mark.parametrize("field", UNMODELLED)
def test_a_field_that_is_not_modelled_is_named_as_the_doubt(field):
    assert f"spec.{field}" in Engine(version=Version(36)).doubt(read(pod("p", **{field: UNMODELLED[field]})))


def test_node_resources_held_through_a_claim_are_a_doubt():
    manifest = pod("p", on="a")
    manifest["status"]["nodeAllocatableResourceClaimStatuses"] = [{"resourceClaimName": "cpus"}]
    assert "nodeAllocatableResourceClaimStatuses" in Engine(version=Version(36)).doubt(read(manifest))


def test_empty_fields_are_no_doubt():
    assert Engine().doubt(read(pod("p", schedulingGroup=None, evictionResponders=[]))) is None


def test_a_needed_feature_is_a_doubt_where_a_gate_decides_whether_it_is_checked():
    needy = read(pod("p", containers=[RESTARTING]))
    assert RESTARTS in Engine(version=Version(35)).doubt(needy)
    assert Engine(version=Version(36)).doubt(needy) is None


def test_a_result_that_rests_on_a_comparison_gets_a_warning():
    comparing = pod("p", tolerations=[{"key": "sla", "operator": "Gt", "value": "900"}])
    state = cluster(node("a", taints=["sla=950:NoSchedule"]), comparing)
    (warning,) = Engine(version=Version(36)).doubts(state.waiting.values(), state)
    assert "it tolerates sla=950:NoSchedule by Gt or Lt" in warning


def test_a_node_that_declares_a_feature_wakes_the_pods_that_lacked_it():
    upgraded = node("a")
    upgraded["status"]["declaredFeatures"] = [RESTARTS]
    assert awaited_after(["NodeDeclaredFeatures"]) & set(changes(read(node("a")), read(upgraded)))


def test_a_snapshot_keeps_the_newer_fields():
    mounts = [{"name": "v", "mountPath": "/private", "bindMountOptions": ["noexec"]}, {"name": "w"}]
    manifest = pod(
        "p",
        on="a",
        containers=[RESTARTING | {"volumeMounts": mounts}],
        hostNetwork=True,
        hostUsers=False,
        resources={"requests": {"cpu": "1"}},
        volumes=[{"name": "v", "image": {"reference": "model:1"}}],
        **UNMODELLED,
    )
    manifest["status"] |= {"resources": {"requests": {"cpu": "2"}}, "allocatedResources": {"cpu": "3"}}
    saved = read(redact(manifest))
    assert saved == read(manifest)
    assert (len(saved.containers.features), len(saved.unmodelled), saved.requests.held["cpu"]) == (3, 3, 3000)
    assert "/private" not in str(redact(manifest))


@pytest.mark.parametrize(
    ("part", "fields", "named"),
    [
        ("status", {"allocatedResources": {"cpu": "much"}, "resources": {}}, "status.allocatedResources"),
        ("status", {"resources": {"requests": 3}}, "status.resources.requests"),
        ("spec", {"schedulingGroup": "train"}, "spec.schedulingGroup"),
        ("spec", {"containers": [{"restartPolicyRules": "all"}]}, r"spec.containers\[0\].restartPolicyRules"),
    ],
)
def test_a_malformed_newer_field_is_named(part, fields, named):
    manifest = pod("p")
    with pytest.raises(InputError, match=f"Pod default/p: {named}"):
        read(manifest | {part: manifest[part] | fields})
