import gzip
import json
from textwrap import indent

import pytest

from trimtab.errors import InputError
from trimtab.formats.located import line_of
from trimtab.formats.search import POLICY, SCHEDULER, find_one

BODY = "profiles:\n- name: wanted\n  plugins: {balance: {enabled: [RemoveDuplicates]}}\n"
BARE = "apiVersion: descheduler/v1alpha2\nkind: DeschedulerPolicy\n" + BODY
VALUES = "kind: Deployment\ndeschedulerPolicy:\n" + indent(BODY, "  ")
CONFIG = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"


def config_map(name, text):
    return f"kind: ConfigMap\nmetadata: {{name: {name}}}\ndata:\n  {name}.yaml: |\n{indent(text, '    ')}"


@pytest.fixture
def find(tmp_path):
    def find(content, kind=POLICY, choice=""):
        path = tmp_path / "f.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return find_one(f"{path}{choice}", kind)[1]

    return find


WRAPPED = {
    "bare": BARE,
    "without a kind": BODY,
    "config map": config_map("policy", BARE),
    "manifest": f"kind: ServiceAccount\n---\n{config_map('scheduler', CONFIG)}---\n{config_map('policy', BARE)}",
    "helm": VALUES,
    "umbrella": "descheduler:\n" + indent(VALUES, "  "),
    "flux": "kind: HelmRelease\nspec:\n  values:\n" + indent(VALUES, "    "),
    "argo": "kind: Application\nspec:\n  sources:\n  - helm:\n      values: |\n" + indent(VALUES, " " * 8),
    "text in text": config_map("outer", config_map("inner", BARE)),
    "applied": config_map("policy", BARE).replace(
        "{name: policy}",
        json.dumps({"annotations": {"kubectl.kubernetes.io/last-applied-configuration": json.dumps({"data": BARE})}}),
    ),
    "beside a patch target": "target: {kind: DeschedulerPolicy, name: x}\npatch: |\n" + indent(BARE, "  "),
}


@pytest.mark.parametrize("wrapper", WRAPPED)
def test_a_policy_is_found_with_its_lines(find, wrapper):
    text = WRAPPED[wrapper]
    assert text.splitlines()[line_of(find(text), ("profiles", 0, "name")) - 1].strip() == "- name: wanted"


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"kind": "List", "items": [{"data": {"p": BARE}}]}, indent="\t"),
        json.dumps({"data": {"p": BARE}, "note": "\U0001f600"}),
        BARE.replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(BARE.encode("utf-8-sig")),
    ],
    ids=["json", "json with a surrogate pair", "powershell", "gzip"],
)
def test_however_the_file_was_saved(find, content):
    assert find(content)["profiles"][0]["name"] == "wanted"


def test_a_scheduler_configuration_is_found_by_kind_or_by_shape(find):
    assert find("spec:\n  rawConfig: |\n" + indent(CONFIG + "parallelism: 3", "    "), SCHEDULER)["parallelism"] == 3
    assert find("config:\n  profiles:\n  - schedulerName: a", SCHEDULER)["profiles"] == [{"schedulerName": "a"}]


TWO = config_map("day", BARE) + "---\n" + config_map("night", BARE.replace("wanted", "other"))


@pytest.mark.parametrize("choice", ["#2", "#night", "#night.yaml"])
def test_a_suffix_chooses_one_of_two(find, choice):
    assert find(TWO, choice=choice)["profiles"][0]["name"] == "other"


@pytest.mark.parametrize("choice", ["", "#3", "#data"])
def test_without_a_clear_choice_both_are_named(find, choice):
    with pytest.raises(InputError, match=r"f.yaml#1  day data.day.yaml \(line 5\)\n.*f.yaml#2  night"):
        find(TWO, choice=choice)


def test_a_file_may_have_a_hash_in_its_name(tmp_path):
    (path := tmp_path / "policy#2").write_text(BARE)
    assert find_one(str(path), POLICY)[1]["kind"] == POLICY


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        (CONFIG, "holds a KubeSchedulerConfiguration, where a DeschedulerPolicy is needed"),
        (
            "kind: KubeDescheduler\nspec: {profiles: [AffinityAndTaints]}",
            "no DeschedulerPolicy, only 'KubeDescheduler'",
        ),
        (config_map("p", BARE + "  bad: [\n"), r"f.yaml:\d+: not valid YAML"),
        (config_map("p", BARE + "{{- toYaml .Values.policy }}\n"), "f.yaml:10: this is an unrendered template"),
        ("{{- if .Values.enabled }}\n" + BARE, "f.yaml:1: this is an unrendered template"),
        (config_map("a", BARE) + "---\n" + config_map("b", BARE + "["), "holds 2 configurations"),
        ("note: |\n  {{ $labels.pod }}\n" + BARE + "\tbad: 1", "f.yaml:8: not valid YAML"),
        (VALUES + "deschedulerPolicy: {}\n", "deschedulerPolicy is given twice"),
        pytest.param("#" * (9 << 20), "larger than the limit of 8 MiB", id="large"),
    ],
)
def test_what_is_wrong_is_named(find, content, message):
    with pytest.raises(InputError, match=message):
        find(content)
