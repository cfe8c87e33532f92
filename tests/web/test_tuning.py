import pytest

from tests.web.scenes import POLICY, SECRET, policy_of
from trimtab import SchedulerPlugin
from trimtab.descheduling.policy.reading import parse_policy
from trimtab.errors import InputError
from trimtab.formats.yaml import parse
from trimtab.scheduling.config import parse_scheduler_config
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.registry import PLUGINS
from trimtab.web.tuning import Tuned


def tuned(config=None, plugins=PLUGINS):
    return Tuned(Engine(config and parse_scheduler_config(config, plugins)), parse_policy(POLICY))


def test_the_yaml_reads_back_as_what_was_planned_with():
    original = tuned()
    before = original.yaml()
    edited = original.edited({"weight/0/NodeAffinity": 7, "weight/0/ImageLocality": 0, "thresholds/0/2/cpu": 12.5})
    weights = original.engine.config.profiles[0].weights | {"NodeAffinity": 7}
    del weights["ImageLocality"]
    assert edited.engine.config.profiles[0].weights == weights
    assert edited.policy.profiles[0].balance[0].args.thresholds == {"cpu": 12.5}
    assert parse_scheduler_config(parse(edited.yaml()["scheduler"])[0]) == edited.engine.config
    assert parse_policy(parse(edited.yaml()["policy"])[0]) == edited.policy
    assert original.yaml() == before


def test_an_edit_of_a_default_keeps_the_other_defaults():
    packing = Tuned(Engine(), parse_policy(policy_of(balance={"Consolidate": {}})))
    edited = packing.edited({"thresholds/0/1/cpu": 70, "targetThresholds/0/1/memory": 80}).policy
    args = edited.profiles[0].balance[0].args
    assert (args.thresholds, args.target_thresholds) == ({"cpu": 70, "memory": 50}, {"memory": 80})


def test_a_plugin_from_elsewhere_keeps_running_and_has_a_slider():
    class Cheap(SchedulerPlugin):
        name = "example.com/Cheap"

        def score_node(self, pod, node, cluster):
            return 1

    profile = {"plugins": {"score": {"enabled": [{"name": Cheap.name, "weight": 50}]}}}
    edited = tuned({"profiles": [profile]}, {**PLUGINS, Cheap.name: Cheap}).edited({f"weight/0/{Cheap.name}": 80})
    assert edited.engine.config.profiles[0].weights[Cheap.name] == 80


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ({"thresholds/0/2/cpu": 60}, "^“cpu, underused below”: 60 is above “cpu, overused above”, 50"),
        ({"thresholds/0/2/cpu": -1}, "must be from 0 to 100"),
        ({"thresholds/0/2/memory": 5}, "there is no slider"),
        ({"weight/0/NodeAffinity": 1.5}, "whole number"),
    ],
)
def test_a_bad_edit_is_refused(edits, words):
    with pytest.raises(InputError, match=words):
        tuned().edited(edits)


def test_credentials_in_a_configuration_are_not_shown():
    extender = {
        "urlPrefix": f"https://me:{SECRET}@extender.example/v1?key={SECRET}",
        "filterVerb": "filter",
        "tlsConfig": {"keyData": "c2VjcmV0"},
    }
    profile = {
        "plugins": {"score": {"enabled": [{"name": "Unknown"}]}},
        "pluginConfig": [{"name": "Unknown", "args": {"apiToken": SECRET, "credentials": {"user": [SECRET]}}}],
    }
    text = tuned({"extenders": [extender], "profiles": [profile]}).yaml()["scheduler"]
    assert "extender.example/v1" in text
    assert SECRET not in text and "c2VjcmV0" not in text


def test_a_label_that_sounds_secret_is_shown():
    chosen = {"labelSelector": {"matchLabels": {"holds-secrets": "no"}}, "maxPodLifeTimeSeconds": 1}
    policy = parse_policy(policy_of(deschedule={"PodLifeTime": chosen}))
    assert parse(Tuned(Engine(), policy).yaml()["policy"]) == [policy.document]


def test_a_policy_that_only_names_a_secret_is_shown_whole():
    prometheus = {"url": "https://p.example", "authToken": {"secretReference": {"namespace": "ops", "name": "reader"}}}
    policy = parse_policy(POLICY | {"metricsProviders": [{"source": "Prometheus", "prometheus": prometheus}]})
    assert parse(Tuned(Engine(), policy).yaml()["policy"]) == [policy.document]
