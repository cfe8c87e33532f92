from contextlib import suppress
from copy import deepcopy
from datetime import timedelta

import pytest
from hypothesis import given

from tests.formats.damage import damaged
from trimtab.errors import InputError
from trimtab.formats import yaml
from trimtab.scheduling.config import default_scheduler_config, parse_scheduler_config, spelled_out

WEIGHTS = {
    "TaintToleration": 3,
    "NodeAffinity": 2,
    "NodeResourcesFit": 1,
    "PodTopologySpread": 2,
    "InterPodAffinity": 2,
    "NodeResourcesBalancedAllocation": 1,
    "ImageLocality": 1,
}
OLD = """
apiVersion: kubescheduler.config.k8s.io/v1beta2
kind: KubeSchedulerConfiguration
healthzBindAddress: ""
percentageOfNodesToScore: 40
leaderElection: {resourceLock: endpointsleases, leaseDuration: 30s, renewDeadline: 0s, resourceName: ""}
extenders:
- urlPrefix: http://extender.example
  prioritizeVerb: prioritize
  weight: 5
  httpTimeout: 5m0s
  managedResources: [{name: example.com/gpu, ignoredByScheduler: true}]
profiles:
- schedulerName: packer
  percentageOfNodesToScore: 100
  plugins:
    multiPoint: {enabled: [{name: EBSLimits}, {name: NodeAffinity, weight: 9}], disabled: [{name: ImageLocality}]}
    score:
      enabled: [{name: NodeResourcesMostAllocated, weight: 4}]
      disabled: [{name: NodeResourcesLeastAllocated}]
  pluginConfig:
  - {name: NodeResourcesMostAllocated, args: {resources: [{name: cpu, weight: 2}]}}
  - {name: InterPodAffinity, args: {apiVersion: kubescheduler.config.k8s.io/v1beta2, kind: InterPodAffinityArgs}}
- schedulerName: plain
"""


def read(text):
    return parse_scheduler_config(yaml.parse_located(text)[0], file="s.yaml")


def profile(plugins):
    return read(f"profiles: [{{plugins: {plugins}}}]").profiles[0]


def names(profile, point):
    return [plugin.name for plugin in profile.points[point]]


def weights(profile):
    return {
        name: weight for name, weight in profile.weights.items() if name not in ("VolumeBinding", "DynamicResources")
    }


def test_no_profiles_means_the_default_scheduler():
    config = read("kind: KubeSchedulerConfiguration")
    (default,) = config.profiles
    assert config == default_scheduler_config()
    assert (default.name, weights(default), default.args) == ("default-scheduler", WEIGHTS, {})
    assert names(default, "filter")[:4] == ["NodeUnschedulable", "NodeName", "TaintToleration", "NodeAffinity"]


@pytest.mark.parametrize(
    ("plugins", "changed"),
    [
        ("{multiPoint: {enabled: [{name: NodeAffinity, weight: 7}]}}", {"NodeAffinity": 7}),
        ("{multiPoint: {enabled: [{name: TaintToleration}]}}", {"TaintToleration": 1}),
        ("{score: {enabled: [{name: TaintToleration}]}}", {"TaintToleration": 1}),
        (
            "{score: {enabled: [{name: ImageLocality, weight: 5}]},"
            " multiPoint: {enabled: [{name: ImageLocality, weight: 7}]}}",
            {"ImageLocality": 5},
        ),
        ("{preScore: {enabled: [{name: TaintToleration, weight: 9}]}}", {}),
        ("{score: {disabled: [{name: ImageLocality}]}}", {"ImageLocality": None}),
        ("{multiPoint: {disabled: [{name: NodeAffinity}]}}", {"NodeAffinity": None}),
        ("{score: {disabled: [{name: '*'}]}, multiPoint: {enabled: [{name: NodeAffinity}]}}", dict.fromkeys(WEIGHTS)),
    ],
)
def test_weights(plugins, changed):
    assert weights(profile(plugins)) == {name: weight for name, weight in (WEIGHTS | changed).items() if weight}


@pytest.mark.parametrize(
    ("plugins", "first", "last"),
    [
        (
            "{filter: {enabled: [{name: NodePorts}, {name: NodeName}]}}",
            ["NodePorts", "NodeName", "NodeUnschedulable"],
            None,
        ),
        ("{multiPoint: {enabled: [{name: NodePorts}]}}", ["NodeUnschedulable", "NodeName"], None),
        (
            "{multiPoint: {enabled: [{name: NodeName}], disabled: [{name: NodeName}]}}",
            ["NodeUnschedulable", "TaintToleration"],
            "NodeName",
        ),
        (
            "{filter: {enabled: [{name: NodeName}], disabled: [{name: NodeName}]}}",
            ["NodeUnschedulable", "TaintToleration"],
            "NodeName",
        ),
        (
            "{filter: {enabled: [{name: NodeName}]}, multiPoint: {disabled: [{name: NodeName}]}}",
            ["NodeUnschedulable"],
            "NodeName",
        ),
        (
            "{filter: {enabled: [{name: NodePorts}, {name: NodeName}], disabled: [{name: '*'}]}}",
            ["NodePorts", "NodeName"],
            "NodeName",
        ),
    ],
)
def test_order_of_filters(plugins, first, last):
    filters = names(profile(plugins), "filter")
    assert filters[: len(first)] == first
    assert last in (None, filters[-1])


def test_points_at_which_only_kube_scheduler_needs_a_plugin_are_accepted():
    named = "{preFilter: {enabled: [{name: NodePorts}]}, reserve: {enabled: [{name: VolumeBinding}]}}"
    assert names(profile(named), "filter") == names(profile("{}"), "filter")


def test_an_unknown_plugin_is_noted_but_no_error():
    config = read("profiles: [{plugins: {score: {enabled: [{name: ImageLocalty}]}, bind: {disabled: [{name: '*'}]}}}]")
    assert config.profiles[0].unknown == ("ImageLocalty",)
    assert config.unsupported[0].endswith("unknown plugin 'ImageLocalty'; did you mean ImageLocality?")


def test_what_kube_scheduler_would_ignore_gets_a_warning():
    config = read(
        "profiles: [{pluginConfig: [{name: NodeResourceFit}], plugins: {score: {disabled: [{name: Image}]}}}]"
    )
    assert config.profiles[0].unknown == ()
    assert ["no effect" in warning or "disables nothing" in warning for warning in config.warnings] == [True, True]


def test_an_old_configuration_is_converted():
    config = read(OLD)
    packer, plain = config.profiles
    fit = packer.args["NodeResourcesFit"]
    assert (fit.scoring_strategy.type, fit.scoring_strategy.resources[0].weight) == ("MostAllocated", 2)
    assert (packer.weights["NodeResourcesFit"], packer.weights["NodeAffinity"], packer.unknown) == (4, 9, ())
    assert (packer.percentage_of_nodes_to_score, plain.percentage_of_nodes_to_score) == (100, 40)
    assert fit.ignored_resources == plain.args["NodeResourcesFit"].ignored_resources == ("example.com/gpu",)
    election = config.leader_election
    assert (election.renew_deadline, election.resource_name) == (timedelta(seconds=10), "kube-scheduler")
    assert config.extenders[0].http_timeout == timedelta(minutes=5)
    assert [warning.split(":")[1] for warning in config.warnings] == ["2", "6", "17", "18", "20"]


def test_the_documents_are_the_same_configuration():
    config = read(OLD)
    for document in (config.document, spelled_out(config)):
        again = read(text := yaml.dump([document]))
        assert (again, again.warnings) == (config, ())
        assert "v1beta" not in text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("profiles: {pluginConfig: []}", "profiles: expected a list, found a mapping; begin each entry with '- '"),
        ("profiles: [{schedulerName: a}, {}]", r"profiles\[1\].schedulerName: is required"),
        ("profiles: [{schedulerName: a}, {schedulerName: a}]", "name of an earlier profile"),
        ("profiles: [{plugins: {score: {enabled: [NodeName]}}}]", "write `name: 'NodeName'`"),
        (
            "profiles: [{plugins: {score: {enabled: [{name: NodeName}]}}}]",
            "NodeName does not extend score, only filter",
        ),
        ("profiles: [{plugins: {preFilter: {enabled: [{name: NodeName}]}}}]", "does not extend preFilter"),
        ("profiles: [{plugins: {filter: {enabled: [{name: NodeName}, {name: NodeName}]}}}]", "enabled twice"),
        (
            "profiles: [{plugins: {multiPoint: {disabled: [{name: '*'}]}}}]",
            "(?s)queueSort: needs exactly one.*bind: needs",
        ),
        ("profiles: [{pluginConfig: [{name: NodeAffinity}, {name: NodeAffinity}]}]", "configured twice"),
        (
            "profiles: [{pluginConfig: [{name: NodeResourcesFit, scoringStrategy: {}}]}]",
            "under args of NodeResourcesFit",
        ),
        ("profiles: [{pluginConfig: [{name: NodeAffinity, args: {kind: Other}}]}]", "expected NodeAffinityArgs"),
        ("pluginConfig: []", "pluginConfig belongs under profiles"),
        ("percentageOfNodesToScore: 101", "expected a value <= 100"),
        ("podInitialBackoffSeconds: 20", "podMaxBackoffSeconds: must be at least"),
        ("leaderElection: {leaseDuration: 5s}", "must be longer than renewDeadline"),
        ("extenders: [{urlPrefix: x, prioritizeVerb: p}]", "weight: must be above 0"),
        ("extenders: [{urlPrefix: x, bindVerb: b}, {urlPrefix: y2, bindVerb: b}]", "only one extender can bind"),
        ("apiVersion: kubescheduler.config.k8s.io/v1beta1", "expected kubescheduler.config.k8s.io/v1,"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@given(damaged(yaml.parse(OLD)[0]))
def test_a_damaged_configuration_is_read_or_an_input_error_and_is_not_changed(document):
    before = deepcopy(document)
    with suppress(InputError):
        config = parse_scheduler_config(document)
        assert parse_scheduler_config(spelled_out(config)) == config
    assert document == before
