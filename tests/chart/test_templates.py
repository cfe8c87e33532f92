import re
import subprocess
import sys

import pytest
import yaml

from lab.chart.helm import CHART, COMPONENTS, HelmFailure
from tests.chart.releases import EVERYTHING, ON, UPSTREAM, args, named, of_kind, pod, rights
from trimtab.version import VERSION


def strategy(name, **settings):
    return {"profiles": [{"name": "one", "plugins": {"balance": {"enabled": [name]}}}], **settings}


@pytest.mark.parametrize("values", [{}, EVERYTHING, UPSTREAM], ids=["default", "everything", "upstream"])
def test_lint(helm, values):
    assert "0 chart(s) failed" in helm.run("lint", "--strict", CHART, values=values)


def test_the_chart_has_the_version_of_the_program():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == VERSION


def test_the_default_files_draw_no_warning(everything, tmp_path):
    files = named(everything, "ConfigMap", "policy")["data"]
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-m", "trimtab", "check", "--strict", *files]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("values", "dry"),
    [
        ({}, True),
        ({"cmdOptions": {"dry-run": False}}, True),
        ({"dryRun": False, "cmdOptions": {"dry-run": True}}, True),
        ({"dryRun": False, "cmdOptions": {"dry-run": None}}, True),
        ({"dryRun": False, "cmdOptions": {"dry-run": "false"}}, False),
        ({"dryRun": False}, False),
    ],
)
def test_it_is_a_dry_run_if_any_value_says_so(helm, values, dry):
    objects = helm.render(values)
    assert [word for word in args(objects) if "dry-run" in word] == [f"--dry-run={str(dry).lower()}"]
    assert ("create pods/eviction" in rights(objects, "descheduler")) is not dry


def test_replicas_bring_a_lease_spreading_and_a_budget(helm):
    many = helm.render({"dryRun": False, "replicas": 2, "scheduler": ON | {"replicas": 3}})
    for component in ("descheduler", "scheduler"):
        selector = named(many, "Deployment", component)["spec"]["selector"]
        assert "--leader-elect=true" in args(many, component)
        assert [each["labelSelector"] for each in pod(many, component)["topologySpreadConstraints"]] == [selector] * 2
        assert named(many, "PodDisruptionBudget", component)["spec"]["selector"] == selector
    one = helm.render({"dryRun": False})
    assert "--leader-elect=true" not in args(one)
    assert not of_kind(one, "PodDisruptionBudget")
    assert named(one, "Deployment", "descheduler")["spec"]["strategy"]["rollingUpdate"]["maxSurge"] == 0


def test_upstream_values_keep_their_meaning(helm):
    objects = helm.render(UPSTREAM)
    cron = named(objects, "CronJob", "descheduler")["spec"]
    spec = cron["jobTemplate"]["spec"]["template"]["spec"]
    assert (cron["schedule"], cron["timeZone"], cron["successfulJobsHistoryLimit"]) == ("0 3 * * *", "Europe/Paris", 0)
    assert (spec["serviceAccountName"], spec["tolerations"]) == ("descheduler", UPSTREAM["tolerations"])
    assert {"--v=3", "--leader-elect-lease-duration=15s"} <= set(spec["containers"][0]["args"])
    policy = yaml.safe_load(named(objects, "ConfigMap", "policy")["data"]["policy.yaml"])
    assert policy == {
        "apiVersion": "descheduler/v1alpha2",
        "kind": "DeschedulerPolicy",
        **UPSTREAM["deschedulerPolicy"],
    }


def test_the_values_that_upstream_computes_are_taken(helm):
    computed = {"kind": "CronJob", "command": ["/bin/descheduler"], "ports": [{"containerPort": 10258}]}
    empty = {"imagePullSecrets": None, "leaderElection": {}, "serviceAccount": {"name": None}}
    budget = {"podDisruptionBudget": {"enabled": False, "minAvailable": 1, "maxUnavailable": "", "annotations": {}}}
    assert helm.render(computed | empty | budget) == helm.render({"kind": "CronJob"})


def test_the_token_can_be_mounted_by_hand(helm):
    volume, mount = {"name": "token", "projected": {"sources": []}}, {"name": "token", "mountPath": "/var/run/token"}
    off = {"automountServiceAccountToken": False}
    mounted = {"extraServiceAccountVolumes": [volume], "extraServiceAccountVolumeMounts": [mount]}
    objects = helm.render(off | mounted | {"serviceAccount": off})
    spec = named(objects, "Deployment", "descheduler")["spec"]["template"]["spec"]
    assert off.items() <= spec.items() and off.items() <= named(objects, "ServiceAccount", "descheduler").items()
    assert volume in spec["volumes"] and mount in spec["containers"][0]["volumeMounts"]


@pytest.mark.parametrize(
    ("values", "budget", "limits"),
    [
        ({"replicas": 2}, {}, [{"maxUnavailable": 1}]),
        ({"replicas": 2}, {"enabled": False}, []),
        ({}, {"enabled": True, "minAvailable": 1, "maxUnavailable": ""}, [{"minAvailable": 1}]),
        ({}, {"enabled": True, "minAvailable": "", "maxUnavailable": "50%"}, [{"maxUnavailable": "50%"}]),
        ({}, {"enabled": True, "maxUnavailable": 0}, [{"maxUnavailable": 0}]),
        ({"kind": "CronJob"}, {"enabled": True}, []),
    ],
)
def test_the_deschedulers_own_budget(helm, values, budget, limits):
    made = of_kind(helm.render(values | {"podDisruptionBudget": budget}), "PodDisruptionBudget")
    assert [{key: value for key, value in each["spec"].items() if "vailable" in key} for each in made] == limits


def test_flags_of_every_type(helm):
    options = {"schedule": "*/10 2-4 * * SAT", "own-scheduler": ["a", "b"], "move-jobs": True, "no-verify": False}
    objects = helm.render({"ui": ON, "cmdOptions": options | {"client-connection-burst": 1000000}})
    shared = ["--move-jobs", "--own-scheduler=a", "--own-scheduler=b"]
    assert args(objects)[-5:] == ["--client-connection-burst=1000000", *shared, "--schedule=*/10 2-4 * * SAT"]
    assert not any("interval" in word for word in args(objects))
    assert args(objects, "ui")[-3:] == shared


def test_a_stall_is_longer_than_the_interval(helm):
    assert "--stall-after=12000s" in args(helm.render({"sentinel": ON, "deschedulingInterval": "1h30m"}), "sentinel")


def test_pod_settings_are_shared_unless_replaced(helm):
    shared = {"nodeSelector": {"pool": "system"}, "podLabels": {"app.kubernetes.io/name": "other", "team": "sre"}}
    objects = helm.render(shared | {"scheduler": ON, "ui": ON | {"pod": {"nodeSelector": {"web": "yes"}}}})
    assert pod(objects, "scheduler")["nodeSelector"] == {"pool": "system"}
    assert pod(objects, "ui")["nodeSelector"] == {"web": "yes"}
    spec = named(objects, "Deployment", "ui")["spec"]
    assert (spec["selector"]["matchLabels"] | {"team": "sre"}).items() <= spec["template"]["metadata"]["labels"].items()


@pytest.mark.parametrize("component", COMPONENTS)
def test_containers_are_confined(everything, component):
    spec = pod(everything, component)
    for container in (*spec["containers"], *spec.get("initContainers", ())):
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert container["securityContext"]["runAsNonRoot"]
        assert container["resources"]["requests"].keys() == {"cpu", "memory"}


def test_landings_are_predicted_with_both_schedulers(helm):
    theirs = {"percentageOfNodesToScore": 100, "profiles": [{"plugins": {"score": {"disabled": [{"name": "*"}]}}}]}
    objects = helm.render({"kubeSchedulerConfig": theirs, "scheduler": ON})
    config = yaml.safe_load(named(objects, "ConfigMap", "policy")["data"]["schedulers.yaml"])
    assert config["percentageOfNodesToScore"] == 100
    assert config["profiles"] == [
        {"schedulerName": "trimtab"},
        {"schedulerName": "default-scheduler", **theirs["profiles"][0]},
    ]


@pytest.mark.parametrize(
    ("config", "lease"),
    [
        ({}, "trimtab"),
        ({"profiles": [{"schedulerName": "batch"}]}, "trimtab-batch"),
        ({"profiles": [{"schedulerName": "batch"}, {"schedulerName": "default-scheduler"}]}, "kube-scheduler"),
        ({"leaderElection": {"resourceName": "mine"}}, "mine"),
    ],
)
def test_the_scheduler_takes_kube_schedulers_lease_only_with_its_pods(helm, config, lease):
    objects = helm.render({"scheduler": ON | {"config": config}})
    assert f"--leader-elect-resource-name={lease}" in args(objects, "scheduler")
    assert f"update leases.coordination.k8s.io {lease}" in rights(objects, "scheduler")


SECRET = {"source": "Prometheus", "prometheus": {"authToken": {"secretReference": {"namespace": "m", "name": "t"}}}}
PRICES = {"apiGroups": ["example.com"], "resources": ["prices"]}


@pytest.mark.parametrize(
    ("values", "right"),
    [
        ({"deschedulerPolicy": strategy("MakeRoom")}, "patch nodes"),
        ({"deschedulerPolicy": strategy("MoveToData")}, "watch replicas.longhorn.io"),
        ({"deschedulerPolicy": {"metricsProviders": [{"source": "KubernetesMetrics"}]}}, "list pods.metrics.k8s.io"),
        ({"deschedulerPolicy": {"metricsProviders": [SECRET]}}, "get secrets t"),
        ({"rbac": {"extraReads": [PRICES]}}, "watch prices.example.com"),
        ({"rbac": {"devices": True}}, "watch resourceclaimtemplates.resource.k8s.io"),
    ],
)
def test_a_right_comes_with_the_feature_that_needs_it(helm, values, right):
    assert right in rights(helm.render(values | {"dryRun": False}), "descheduler")
    assert right not in rights(helm.render({"dryRun": False}), "descheduler")


def test_the_scheduler_may_write_claims_only_with_rbac_devices(helm):
    scheduler = {"scheduler": {"enabled": True}}
    added = rights(helm.render(scheduler | {"rbac": {"devices": True}}), "scheduler")
    assert {"patch resourceclaims/status.resource.k8s.io", "watch resourceslices.resource.k8s.io"} <= added
    assert not [each for each in rights(helm.render(scheduler), "scheduler") if each.endswith("resource.k8s.io")]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"kind": "DaemonSet"}, "kind.*'Deployment', 'CronJob'|kind must be one of"),
        ({"dryrun": False}, "dryrun"),
        ({"dryRun": "no"}, "dryRun.*boolean"),
        ({"dryRun": None}, "dryRun"),
        ({"command": ["sh"]}, "command cannot be changed"),
        ({"ports": [{"containerPort": 80}]}, "ports cannot be changed"),
        ({"podDisruptionBudget": {"minAvailable": 1, "maxUnavailable": 1}}, "but not both"),
        ({"replicas": -1}, "replicas"),
        ({"deschedulingInterval": "5 minutes"}, "deschedulingInterval"),
        ({"deschedulingInterval": "0s"}, "deschedulingInterval must be at least 1s"),
        ({"deschedulerPolicy": {"profiles": []}}, "profiles"),
        ({"deschedulerPolicy": {"strategies": {"RemoveDuplicates": ON}}}, "v1alpha1"),
        ({"kind": "CronJob", "replicas": 2}, "replicas must be 1 for a CronJob"),
        ({"image": {"repository": "mirror.example/descheduler/descheduler"}}, "names upstream's descheduler"),
        ({"cmdOptions": {"leader-elect": True}}, "cmdOptions.leader-elect: .* use the value leaderElection"),
        ({"cmdOptions": {"dry_run": False}}, "use the value dryRun"),
        ({"cmdOptions": {"--v": 3}}, "--v"),
        ({"cmdOptions": {"schedule": "@daily"}, "sentinel": ON}, "stallAfter is required"),
        ({"sentinel": ON | {"slack": {"existingSecret": "a", "webhookUrl": "b"}}}, "but not both"),
        ({"serviceAccount": {"create": False}}, "serviceAccount.name is required"),
        ({"prometheusRule": {"disabled": ["TrimtabDown"]}}, "no alert named TrimtabDown"),
        ({"descheduler": {"enabled": False}}, "nothing is enabled"),
    ],
)
def test_bad_values_are_named(helm, values, message):
    with pytest.raises(HelmFailure, match=message):
        helm.render(values)


def test_every_value_is_documented():
    manual = (CHART.parents[1] / "docs" / "install.md").read_text()
    values = yaml.safe_load((CHART / "values.schema.json").read_text())["properties"].keys() - {"global"}
    assert [name for name in values if not re.search(rf"`{name}\b", manual)] == []
