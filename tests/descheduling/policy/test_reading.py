from contextlib import suppress
from copy import deepcopy
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.damage import damaged
from trimtab.descheduling.policy.reading import parse_policy
from trimtab.errors import InputError
from trimtab.formats import yaml

FULL = """
apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
nodeSelector: pool in (a, b)
maxNoOfPodsToEvictPerNode: 2
maxNoOfPodsToEvictTotal: 0
metricsProviders:
- prometheus: {url: "https://metrics.example", authToken: {secretReference: {namespace: a, name: b}}}
  source: Prometheus
profiles:
- name: main
  pluginConfig:
  - {name: DefaultEvictor, args: {minPodAge: 5m}}
  - {name: PodLifeTime, args: {kind: PodLifeTimeArgs, maxPodLifeTimeSeconds: 60}}
  - {name: LowNodeUtilization, args: {thresholds: {cpu: 20}, targetThresholds: {cpu: 50}}}
  plugins:
    deschedule: {enabled: [PodLifeTime], disabled: null}
    balance: {enabled: [RemoveDuplicates, LowNodeUtilization]}
    preevictionfilter: {enabled: null}
    presort: {enabled: null}
"""
OLD = """
apiVersion: descheduler/v1alpha1
kind: DeschedulerPolicy
evictLocalStoragePods: true
maxNoOfPodsToEvictPerNode: 3
strategies:
  RemoveFailedPods: {enabled: false}
  PodLifeTime:
    enabled: true
    params:
      nodeFit: true
      thresholdPriority: 100
      namespaces: {include: [shop]}
      podLifeTime: {maxPodLifeTimeSeconds: 60, podStatusPhases: [Pending]}
  HighNodeUtilization:
    enabled: true
    params:
      namespaces: {exclude: [db]}
      labelSelector: {matchLabels: {a: b}}
      nodeResourceUtilizationThresholds: {thresholds: {cpu: 20}}
  RemovePodsViolatingTopologySpreadConstraint: {enabled: true, params: {includeSoftConstraints: true}}
"""


def read(text):
    return parse_policy(yaml.parse_located(text)[0], file="p.yaml")


def names(configured):
    return [each.plugin.name for each in configured]


def test_a_policy_resolves_to_plugins_in_order_with_their_args():
    policy = read(FULL)
    (profile,) = policy.profiles
    assert names(profile.balance) == ["RemoveDuplicates", "LowNodeUtilization"]
    assert profile.balance[1].args.target_thresholds == {"cpu": 50}
    assert profile.filter[0].args.min_pod_age == timedelta(minutes=5)
    assert policy.node_selector.matches({"pool": "b"}) and not policy.node_selector.matches({})
    assert (policy.max_no_of_pods_to_evict_total, policy.max_no_of_pods_to_evict_per_namespace) == (0, None)
    assert policy.warnings == ()


@pytest.mark.parametrize(
    "plugins", ["{}", "{preEvictionFilter: {enabled: [DefaultEvictor]}}", "{filter: {disabled: [DefaultEvictor]}}"]
)
def test_the_default_evictor_always_runs(plugins):
    (profile,) = read(f"metadata: {{name: ignored}}\nprofiles: [{{plugins: {plugins}}}]").profiles
    assert names(profile.filter) == names(profile.pre_eviction_filter) == ["DefaultEvictor"]


@pytest.mark.parametrize("text", [FULL, OLD], ids=["v1alpha2", "v1alpha1"])
def test_the_document_is_the_same_policy(text):
    policy = read(text)
    again = read(yaml.dump([policy.document]))
    assert (again, again.document, again.warnings) == (policy, policy.document, ())


def test_v1alpha1_becomes_a_profile_for_each_enabled_strategy():
    policy = read(OLD)
    lifetime, packing, spread = policy.profiles
    evictor, args = lifetime.filter[0].args, lifetime.deschedule[0].args
    assert (evictor.node_fit, evictor.evict_local_storage_pods, evictor.priority_threshold.value) == (True, True, 100)
    assert (args.namespaces.include, args.states) == (("shop",), ("Pending",))
    assert not packing.filter[0].args.node_fit
    assert packing.filter[0].args.label_selector.match_labels == {"a": "b"}
    assert packing.balance[0].args.evictable_namespaces.exclude == ("db",)
    assert spread.balance[0].args.constraints == ("DoNotSchedule", "ScheduleAnyway")
    assert policy.max_no_of_pods_to_evict_per_node == 3
    assert policy.warnings == ("p.yaml:2: converted from v1alpha1; `trimtab check --print` writes it as v1alpha2",)


@pytest.mark.parametrize(
    ("text", "before", "after", "message"),
    [
        (FULL, "args: {minPodAge: 5m}", "nodeFit: true", r":13: .*nodeFit belongs under args of DefaultEvictor"),
        (FULL, "kind: PodLifeTimeArgs", "nodeFit: true", r":14: .*nodeFit belongs under args of DefaultEvictor"),
        (FULL, "- name: main", "- maxNoOfPodsToEvictTotal: 1", ":11: .*belongs at the top level"),
        (FULL, "[PodLifeTime]", "[PodLifetime]", ":17: .*did you mean PodLifeTime?"),
        (FULL, "[PodLifeTime]", "[RemoveDuplicates]", "RemoveDuplicates belongs under balance, not deschedule"),
        (FULL, "[PodLifeTime]", "[{name: PodLifeTime}]", "write the name alone"),
        (FULL, "[PodLifeTime]", "[RemovePodsViolatingNodeAffinity]", "needs args in pluginConfig: nodeAffinityType"),
        (FULL, "disabled: null", "disabled: [PodLifeTime]", "both enabled and disabled"),
        (FULL, "{cpu: 20}", "{cpu: 60}", r":15: profiles\[0\].pluginConfig\[2\].args.thresholds.cpu: 60 is above"),
        (
            FULL,
            "name: DefaultEvictor, args: {minPodAge: 5m}",
            "name: PodLifeTime, args: {maxPodLifeTimeSeconds: 1}",
            "twice",
        ),
        (FULL, "PerNode: 2", "PerNode: -1", ":5: maxNoOfPodsToEvictPerNode: expected a value >= 0"),
        (FULL, "(a, b)", "(a", ":4: nodeSelector: cannot read"),
        (FULL, "https://metrics.example", "metrics.example", "url: must begin with http"),
        (FULL, "v1alpha2", "v1", "apiVersion: expected descheduler/v1alpha2"),
        (OLD, "v1alpha1", "v1alpha2", "strategies: unknown field"),
        (OLD, "nodeFit", "nodeFitt", ":11: strategies.PodLifeTime.params.nodeFitt: unknown field"),
        (OLD, "  PodLifeTime:", "  PodLifetime:", ":8: strategies.PodLifetime: .*did you mean PodLifeTime?"),
        (OLD, "evictLocalStoragePods: true", "evictLocalStoragePods: 1", ":4: evictLocalStoragePods: expected true"),
        (OLD, "{exclude: [db]}", "{include: [db]}", ":18: .*only exclude"),
        (
            OLD,
            "RemoveFailedPods: {enabled: false}",
            "RemovePodsViolatingNodeAffinity: {enabled: true}",
            ":7: .*nodeAffinityType",
        ),
    ],
    ids=lambda value: value[:25].strip(),
)
def test_a_mistake_is_reported_at_its_line(text, before, after, message):
    with pytest.raises(InputError, match=message):
        read(text.replace(before, after))


@given(st.one_of(damaged(yaml.parse(text)[0]) for text in (FULL, OLD)))
def test_a_damaged_policy_is_read_or_an_input_error_and_is_not_changed(document):
    before = deepcopy(document)
    with suppress(InputError):
        policy = parse_policy(document)
        assert parse_policy(policy.document) == policy
    assert document == before
