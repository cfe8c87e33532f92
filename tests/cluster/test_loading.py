import json

import pytest

from trimtab.cluster.loading import dump_warnings, load_dumps
from trimtab.errors import InputError
from trimtab.objects.kinds import KUBECTL_DUMP
from trimtab.sentinel.sources.cluster import read_files
from trimtab.testing import budget, cluster, node, pod, volume, workload


def test_a_dump_of_nodes_and_pods_alone_names_what_it_lacks_and_the_command():
    (warning,) = dump_warnings(cluster(node("a"), workload("web", ["a"], claims=["data"])[1:]))
    for expected in ("replicasets", "persistentvolumeclaims", "services", "poddisruptionbudgets"):
        assert expected in warning.removesuffix(KUBECTL_DUMP)
    assert warning.endswith(KUBECTL_DUMP)


def test_kinds_that_no_pod_needs_are_not_missed():
    full = cluster(node("a"), workload("web", ["a"], claims=["data"]), volume("data"), budget("web", allowed=1))
    assert dump_warnings(full) == []


def test_a_manifest_gets_its_priority_from_its_class():
    urgent = {"kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 7, "preemptionPolicy": "Never"}
    pods = cluster(
        pod("new", priorityClassName="urgent"), pod("old", priorityClassName="urgent", priority=3), urgent
    ).pods
    assert (pods["default/new"].priority, pods["default/new"].preempts) == (7, False)
    assert pods["default/old"].priority == 3


def named(kind, **fields):
    return {"kind": kind, "metadata": {"name": "x"}, **fields}


@pytest.mark.parametrize(
    ("kinds", "warned"),
    [(["Service"], True), (["Service", "Namespace"], True), (["Service", "Namespace", "PriorityClass"], False)],
)
def test_only_a_full_dump_is_believed_that_there_are_no_budgets(kinds, warned):
    warnings = dump_warnings(cluster(node("a"), workload("web", ["a"]), map(named, kinds)))
    assert any("budgets are unknown" in each for each in warnings) == warned


def test_a_dump_in_which_most_nodes_hold_only_daemons_is_warned_about():
    agents = workload("agent", list("abc"), kind="DaemonSet")
    (warning,) = dump_warnings(cluster(map(node, "abc"), agents, workload("dns", ["a"]), budget("dns", allowed=1)))
    assert "2 of 3 nodes hold no pod" in warning


def bundle(folder, name, text):
    (folder / "nodes.json").write_text(json.dumps(node("a")))
    (folder / name).write_text(text)
    warnings = []
    return load_dumps([str(folder)], warn=warnings.append), warnings


@pytest.mark.parametrize(
    "text",
    [
        '[{"name": "check", "severity": "warn", "involvedObject": {"kind": "Pod", "apiVersion": "v1"}}]',
        '{"info": {"major": "1"}}',
        '["pods is forbidden"]',
        '{"metadata": {"creationTimestamp": null}, "status": {}}',
        "null",
        "collectors:\n- logs\n",
    ],
)
def test_another_programs_file_in_a_folder_is_skipped_and_counted(tmp_path, text):
    state, (warning,) = bundle(tmp_path, "analysis.json", text)
    assert list(state.nodes) == ["a"]
    assert warning.startswith("Skipped 1 file ") and "analysis.json" in warning
    with pytest.raises(InputError):
        load_dumps([str(tmp_path / "nodes.json"), str(tmp_path / "analysis.json")])


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(pod("p"))[:-9],
        '{"items": [{"metadata": {"name": "p"}}]}',
        '[{"metadata": {"name": "p"}}]',
        '{"kind": "Pod", "metadata": {"name": "p"}, "spec": 7}',
        "error: You must be logged in to the server",
        "apiVers",
        "",
    ],
)
def test_a_damaged_file_in_a_folder_is_an_error(tmp_path, text):
    with pytest.raises(InputError, match=r"pods\.json"):
        bundle(tmp_path, "pods.json", text)


def test_the_last_line_of_an_older_cluster_info_dump_is_passed_over(tmp_path):
    state, warnings = bundle(tmp_path, "dump.json", json.dumps(pod("p")) + "\nCluster info dumped to standard output\n")
    assert (list(state.pods), warnings) == (["default/p"], [])


@pytest.mark.parametrize("word", ["y", "true", "1", "1.10", "010", "off"])
def test_an_unquoted_label_is_the_text_that_was_typed(tmp_path, word):
    text = f"""
kind: Node
metadata: {{name: b, labels: {{gpu: {word}, {word}: x}}}}
spec: {{unschedulable: yes, taints: [{{key: gpu, value: {word}, effect: NoSchedule}}]}}
---
kind: Pod
metadata: {{name: p}}
spec: {{nodeSelector: {{gpu: {word}}}, tolerations: [{{key: gpu, value: {word}, tolerationSeconds: 5}}], priority: 3}}
"""
    state, _ = bundle(tmp_path, "typed.yaml", text)
    host, guest = state.nodes["b"], state.pods["default/p"]
    assert (dict(host.labels), host.unschedulable, guest.priority) == ({"gpu": word, word: "x"}, True, 3)
    assert guest.node_rules.accepts(host) and host.taints[0].tolerated_by(guest.tolerations)


KINDLESS = '{"metadata": {}, "items": [{"metadata": {"name": "x"}}]}'
EVENTS = '{"kind": "EventList", "apiVersion": "v1", "items": [{"involvedObject": {"kind": "Pod"}}'


def support_bundle(folder, name, text):
    for made in (folder / "cluster-resources", (folder / name).parent):
        made.mkdir(parents=True, exist_ok=True)
    (folder / "cluster-resources/namespaces.json").write_text(json.dumps(named("Namespace")))
    return bundle(folder, name, text)


@pytest.mark.parametrize(
    ("opened", "name", "text"),
    [
        (support_bundle, "cluster-resources/custom-resource-definitions.json", KINDLESS),
        (support_bundle, "cluster-resources/events/default.json", EVENTS),
        (support_bundle, "cluster-resources/roles/pods.json", ""),
        (support_bundle, "cluster-resources/custom-resources/nodes.longhorn.io/default.yaml", "- kind: [Node"),
        (support_bundle, "cluster-resources/pods/default-errors.json", '["pods is forbidden"]'),
        (support_bundle, "redis/redis.json", "connection refused: {"),
        (bundle, "saved.json", EVENTS),
        (bundle, "daemonsets.json", ""),
    ],
)
def test_a_damaged_file_of_a_kind_that_is_not_read_is_skipped(tmp_path, opened, name, text):
    state, (warning,) = opened(tmp_path, name, text)
    assert list(state.nodes) == ["a"] and name in warning


@pytest.mark.parametrize(
    ("opened", "name", "text"),
    [
        *(
            (support_bundle, f"cluster-resources/{name}.json", text)
            for name in ("pods/events", "pvs", "pvcs/a", "pod-disruption-budgets/a", "network-policy/a", "nodes")
            for text in ("", KINDLESS)
        ),
        (support_bundle, "extra.json", json.dumps(pod("p"))[:-9]),
        (bundle, "events.json", EVENTS + ']}{"kind": "PodList", "items": [{'),
        (bundle, "events.json", '{"kind": "List", "items": [{'),
        (bundle, "dump.json", ""),
        (bundle, "dump.json", KINDLESS),
    ],
)
def test_a_damaged_file_that_may_be_of_a_kind_that_is_read_is_an_error(tmp_path, opened, name, text):
    with pytest.raises(InputError, match=name):
        opened(tmp_path, name, text)


def test_a_folder_of_ones_own_is_no_support_bundle(tmp_path):
    (tmp_path / "cluster-resources").mkdir()
    with pytest.raises(InputError, match=r"all\.json"):
        bundle(tmp_path, "cluster-resources/all.json", "")


def test_a_snapshot_is_not_called_partial(tmp_path):
    items = [*map(node, "abc"), *workload("web", ["a"], claims=["missing"])]
    for header, warnings in (({}, 1), ({"trimtabSnapshot": {"version": 1, "takenAt": "2026-01-01T00:00:00Z"}}, 0)):
        (file := tmp_path / "dump.json").write_text(json.dumps({"kind": "List", **header, "items": items}))
        assert len(dump_warnings(load_dumps([str(file)]))) == len(read_files([str(file)], ()).notes) == warnings
