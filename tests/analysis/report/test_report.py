import json
from collections import Counter
from random import Random

import pytest
from typer.testing import CliRunner

from tests.descheduling.plans import DATA, NOW
from trimtab.analysis.report.losses import losses
from trimtab.analysis.report.policies import Offer
from trimtab.analysis.report.room import Room
from trimtab.analysis.report.survey import Survey
from trimtab.analysis.simulation.controllers import settle
from trimtab.analysis.simulation.what_if import WhatIf
from trimtab.cli.app import app
from trimtab.descheduling.cycle.preview import play
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.workloads import workload_of
from trimtab.objects.node import HOSTNAME, ZONE
from trimtab.scheduling.engine import Engine
from trimtab.testing import budget, cluster, node, pod, volume, workload

FLEET = str(DATA / "fleet/balanced.json.gz")
NODES = [node(f"{zone}{n}", zone=zone) for zone in "abc" for n in (1, 2)]
EVERYWHERE = ["a1", "a2", "b1", "b2", "c1", "c2"]


def report(*objects):
    return Survey(cluster(*objects), Engine(), NOW).report()


def found(made, *kinds):
    return {(e.kind, e.subject.rpartition("/")[2]): e for e in made.findings if not kinds or e.kind in kinds}


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def spread(app, **more):
    rule = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
    return {"topologySpreadConstraints": [rule | {"labelSelector": {"matchLabels": {"app": app}}} | more]}


def apart(app):
    term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": app}}}
    return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


def deployment(name, on, **fields):
    replica_set, *pods = workload(name, on, **fields)
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name, "uid": name, "controller": True}
    replica_set["metadata"]["ownerReferences"] = [owner]
    for labels in (replica_set["spec"]["selector"]["matchLabels"], *(each["metadata"]["labels"] for each in pods)):
        labels["pod-template-hash"] = "1"
    return [
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "uid": name}},
        replica_set,
        *pods,
    ]


def autoscaler(name, most):
    spec = {"scaleTargetRef": {"kind": "ReplicaSet", "name": name}, "maxReplicas": most}
    return {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": name}, "spec": spec}


def test_the_fleet_is_reported_as_the_real_control_plane_behaved():
    result = run("report", "-f", FLEET, "-o", "json", "--fail-on", "critical")
    document = json.loads(result.stdout)
    (zone,) = (each for each in document["losses"] if each["name"] == "us-east-1a")
    assert sum(each["count"] for each in zone["pending"]) == 14
    assert {(e["node"], e["pod"]) for e in document["upgrade"]["blocked"]} >= {("na3", "db/pg-main-1")}
    assert {each["node"] for each in document["upgrade"]["blocked"]} == {"na3", "nb3"}
    assert len(document["losses"]) == 36
    assert document["savings"]["estimated"]
    assert document["savings"]["after"] < document["savings"]["before"]
    assert result.exit_code == 1


def test_a_dump_of_the_nodes_alone_gets_no_all_clear(tmp_path):
    (dump := tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "items": NODES}))
    result = run("report", "-f", dump)
    assert result.exit_code == 2
    assert "there are no Pods in it" in result.stderr


def test_a_healthy_cluster_gets_a_short_all_clear(tmp_path):
    dump = tmp_path / "dump.json"
    dump.write_text(json.dumps({"kind": "List", "items": [*NODES, *workload("web", EVERYWHERE, cpu=3, memory="12Gi")]}))
    assert run("report", "-f", dump, "--fail-on", "warning").exit_code == 1  # no node has room for a second
    dump.write_text(json.dumps({"kind": "List", "items": [*NODES, *workload("web", EVERYWHERE, cpu=1)]}))
    result = run("report", "-f", dump, "--fail-on", "warning")
    assert result.stdout.startswith("All clear on 6 nodes in 3 zones")
    assert "Losses" not in result.stdout
    assert result.exit_code == 0


def test_single_points_are_ranked_and_lone_replicas_are_one_line():
    made = report(
        NODES,
        workload("zonal", ["a1", "a2"]),
        workload("piled", ["b1", "b1"]),
        workload("set", ["a1", "a2", "b1"], kind="StatefulSet"),
        workload("agent", ["c1"], kind="DaemonSet"),
        *(workload(f"lone{n}", ["c2"]) for n in range(50)),
    )
    risks = [each for each in made.findings if each.severity != "info" and each.kind != "upgrade-outage"]
    assert [(each.kind, each.size) for each in risks] == [
        *(("one-node", 2), ("one-zone", 2), ("majority-in-zone", 3), ("lone-replica", 50))
    ]
    assert all("RemoveSinglePointsOfFailure" in each.fix for each in risks[:3])
    lost = {each.name: each for each in made.losses}
    assert lost["a"].dark == ("default/ReplicaSet/zonal",)
    assert lost["a"].majority == ("default/StatefulSet/set",)
    assert lost["c1"].dark == lost["a1"].dark == ()


def test_the_strategy_is_not_offered_where_it_would_not_help():
    claim = {"volumes": [{"name": "d", "persistentVolumeClaim": {"claimName": "d"}}]}
    made = report(
        NODES,
        workload("pinned", ["a1", "a2"], nodeSelector={ZONE: "a"}),
        workload("tied", ["a1", "a2"], **claim),
        volume("d", zone="a"),
    )
    assert "Only nodes in a suit it" in found(made)["one-zone", "pinned"].fix
    assert "volumes tie" in found(made)["one-zone", "tied"].fix
    causes = {each.workload.rpartition("/")[2]: each.cause for each in made.losses[6].pending}
    assert causes == {"pinned": "placement", "tied": "volume"}


def test_honouring_taints_mends_a_spread_that_counts_the_lost_zone():
    def kinds(**more):
        return found(
            report(NODES, workload("web", EVERYWHERE, **spread("web", **more))), "zone-spread", "zone-placement"
        )

    assert "nodeTaintsPolicy: Honor" in kinds()["zone-spread", "a"].fix
    assert not kinds(nodeTaintsPolicy="Honor")


@pytest.mark.parametrize("seed", range(12))
def test_the_shortcuts_strand_what_playing_the_loss_does(seed):
    random, engine = Random(seed), Engine()
    apps = []
    for name in (f"w{n}" for n in range(random.randint(4, 14))):
        rules = random.choice([{}, {}, {}, spread(name), apart(name), {"nodeSelector": {ZONE: "a"}}])
        size = {"cpu": random.choice(["100m", "500m", 1, 2]), "memory": random.choice(["1Gi", "5Gi"])}
        apps.append(workload(name, [None] * random.randint(1, 5), **size, **rules))
    made = cluster(NODES, apps)
    settle(made, engine, NOW)
    for key in list(made.waiting):
        made.remove("Pod", key)
    room = Room(made, engine, NOW)
    for loss in list(losses(made, engine, NOW))[:6]:
        with made.trial():
            played = room._play(
                sorted(made.pods_on(loss.name), key=lambda p: p.key), made.node_labels.named([loss.name])
            )
        with made.trial():
            WhatIf(made, NOW).taint(f"{loss.name}=node.kubernetes.io/unreachable:NoExecute")
            settle(made, engine, NOW)
            settle(made, engine, NOW)
            waiting = Counter(workload_of(each, made) for each in made.waiting.values())
        assert loss.pending == played
        assert bool(waiting) == bool(played)


def test_room_for_each_pod_alone_is_not_room_for_all():
    made = report(node("a"), node("b"), workload("big", ["a", "a"], cpu=2), workload("there", ["b"], cpu=1))
    assert [(each.count, each.cause) for each in made.losses[0].pending] == [(1, "capacity")]


def test_an_upgrade_is_judged_with_and_without_the_interceptor():
    guarded = budget("guarded", allowed=0) | {
        "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}}
    }
    guarded["status"] |= {"currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1}
    made = report(
        NODES,
        deployment("surges", ["a1"]),
        deployment("guarded", ["a2"]),
        guarded,
        workload("alone", ["b1"], kind="StatefulSet"),
        workload("pair", ["b2", "b2"], kind="StatefulSet"),
        workload("paced", ["c1", "c1"]),
        budget("paced", allowed=1),
        pod("bare", on="c2"),
    )
    blocked = [(each.node, each.cause, each.lifted_by_interceptor) for each in made.upgrade.blocked]
    assert blocked == [("a2", "budget", True), ("c2", "no owner", False)]
    names = [
        [each.rpartition("/")[2] for each in side] for side in (made.upgrade.down, made.upgrade.down_with_interceptor)
    ]
    assert names == [["surges", "bare", "alone", "pair"], ["bare", "alone"]]


def test_an_autoscaler_is_held_to_the_room_and_the_quota():
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {"pods": 5}}}

    def of(most, *more, **fields):
        (only,) = report(NODES, workload("web", ["a1", "b1"], **fields), autoscaler("web", most), *more).autoscalers
        return only.fit, only.limit, bool(only.new_node)

    assert of(12, cpu=2) == (12, "", False)
    assert of(13, cpu=2) == (12, "nodes", True)
    assert of(13, quota, cpu=2) == (5, "quota", False)
    assert of(13, **apart("web")) == (6, "nodes", True)
    assert of(13, cpu=2, nodeSelector={HOSTNAME: "a1"}) == (3, "nodes", False)


def test_pending_pods_come_first_with_a_remedy():
    made = report(NODES, workload("web", [None, None], cpu=5), workload("fits", [None]))
    assert list(found(made, "pending")) == [("pending", "web")]
    assert made.findings[0].fix.startswith("Lower the pod's cpu request from 5 to 4")


def test_empty_nodes_count_as_savings_but_not_the_control_plane():
    master = node("master", labels={"node-role.kubernetes.io/control-plane": ""})
    money = report(node("a"), node("b"), master, workload("web", ["a"]), workload("d", ["b"], kind="DaemonSet")).savings
    assert money.nodes == money.empty == ("b",)
    assert money.before - money.after == pytest.approx(730 * (4 * 0.031611 + 16 * 0.004237), abs=0.02)


@pytest.mark.parametrize("form", ["table", "markdown", "html"])
def test_names_stay_text(tmp_path, form):
    name, dump = "<b>x\x1b[2J", tmp_path / "dump.json"
    dump.write_text(json.dumps({"kind": "List", "items": [*NODES, *workload(name, ["a1", "a1"])]}))
    printed = run("report", "-f", dump, "-o", form).stdout
    assert "2J" in printed
    assert "\x1b" not in printed
    assert form == "table" or "<b>x" not in printed


@pytest.mark.parametrize("offer", ["spread", "pack"])
def test_an_offered_policy_passes_the_check(tmp_path, offer):
    (tmp_path / "policy.yaml").write_text(run("report", "--print-policy", offer).stdout)
    assert run("check", tmp_path / "policy.yaml").exit_code == 0


def test_a_what_if_leads_with_what_goes_down():
    lines = run("simulate", "-f", FLEET, "--fail-zone", "us-east-1a", "--cycles", "1").stdout.splitlines()
    assert lines[0].startswith("3 workloads would go dark")
    assert lines[0].endswith("14 pods would have no node.")


def test_a_large_zone_strands_what_the_others_have_no_room_for():
    nodes = [node(f"{zone}{n}", zone=zone) for zone, size in (("a", 35), ("b", 105)) for n in range(size)]
    made = cluster(nodes, workload("web", [f"a{n}" for n in range(35)] * 4, cpu=1, memory="1Gi"))
    assert Room(made, Engine(), NOW).stranded([f"a{n}" for n in range(35)]) == ()
    made = cluster(nodes, workload("web", [f"a{n}" for n in range(35)] * 4, cpu=3))
    assert [each.count for each in Room(made, Engine(), NOW).stranded([f"a{n}" for n in range(35)])] == [35]


def test_the_offered_packing_frees_what_was_promised():
    made = cluster(NODES, *(workload(f"w{n}", ["a1", "a2", "b1", "b2", "c1", "c2"], cpu="300m") for n in range(2)))
    before = Survey(made, Engine(), NOW).report()
    play(Request(Offer.PACK.policy(), Engine(), PlanOptions(steer=True)), made, NOW)
    after = Survey(made, Engine(), NOW).report()
    assert len(after.savings.empty) >= len(before.savings.nodes) > len(before.savings.empty)
    assert not found(after, "consolidate")
