"""Random plugin settings must resolve as they do in the real kube-scheduler, which logs its lists at start-up."""

import json
import random
import socket
import subprocess

import pytest

from trimtab.errors import InputError
from trimtab.scheduling.config import parse_scheduler_config, spelled_out
from trimtab.scheduling.config_schema import API_VERSION
from trimtab.scheduling.registry import DEFAULT_PLUGINS, NEWER_DEFAULTS

pytestmark = pytest.mark.live
NAMES = [name for name, _ in DEFAULT_PLUGINS if name not in NEWER_DEFAULTS]
LATER = ("DynamicResources", "score")  # accepted for the sake of newer versions
MARK = '"the scheduler starts to work with those plugins" Plugins='


@pytest.fixture
def upstream(program, tmp_path):
    """Each profile's plugins by extension point."""

    def resolve(profiles):
        with socket.socket() as closed:  # a port of our own that answers nothing
            closed.bind(("127.0.0.1", 0))
            cluster = {"name": "c", "cluster": {"server": f"https://127.0.0.1:{closed.getsockname()[1]}"}}
            context = {"name": "c", "context": {"cluster": "c"}}
            kubeconfig = {"clusters": [cluster], "contexts": [context], "current-context": "c"}
            (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
            config = {"apiVersion": API_VERSION, "kind": "KubeSchedulerConfiguration", "profiles": profiles}
            (tmp_path / "in").write_text(json.dumps(config | {"clientConnection": {"kubeconfig": "kubeconfig"}}))
            flags = ["--config=in", "--write-config-to=out", "--secure-port=0", "--leader-elect=false", "-v=2"]
            run = subprocess.run(
                [program("kube-scheduler"), *flags], cwd=tmp_path, capture_output=True, text=True, timeout=120
            )
        assert run.returncode == 0, run.stderr[-2000:]
        logged = [json.loads(line.partition(MARK)[2]) for line in run.stderr.splitlines() if MARK in line]
        return [
            {point[0].lower() + point[1:]: each["Enabled"] or [] for point, each in plugins.items()}
            for plugins in logged
        ]

    return resolve


def accepted(plugins):
    try:
        return parse_scheduler_config({"profiles": [{"plugins": plugins}]})
    except InputError:
        return None


def random_plugins(rng, default):
    plugins = {}
    for point in rng.sample(
        ["multiPoint", "preFilter", "filter", "postFilter", "preScore", "score"], rng.randint(1, 4)
    ):
        names = [each["Name"] for each in default[point]] or NAMES
        enabled = [
            {"name": name, "weight": rng.choice([0, 2, 7])}
            for name in rng.sample(names, rng.randint(0, min(4, len(names))))
        ]
        disabled = [{"name": name} for name in rng.sample([*names, "*", "*"], rng.randint(0, 3))]
        plugins[point] = {"enabled": enabled, "disabled": disabled}
    return plugins


def test_order_and_weights_match(upstream):
    rng, (default,) = random.Random(0), upstream([])
    configs = [config for _ in range(150) if (config := accepted(random_plugins(rng, default)))]
    assert len(configs) > 100
    for write in (lambda config: config.document, spelled_out):
        profiles = [write(config)["profiles"][0] | {"schedulerName": f"s{n}"} for n, config in enumerate(configs)]
        for config, theirs in zip(configs, upstream(profiles), strict=True):
            ours = config.profiles[0]
            for point in theirs.keys() - {"multiPoint"}:
                running = (plugin.name for plugin in ours.points[point])
                names = [name for name in running if name in NAMES and (name, point) != LATER]
                assert names == [each["Name"] for each in theirs[point]], (point, config.document)
            assert all(ours.weights[each["Name"]] == each["Weight"] for each in theirs["score"]), config.document


def test_a_plugin_can_be_named_exactly_where_kube_scheduler_runs_it(upstream):
    (default,) = upstream([])
    for point in default.keys() - {"multiPoint"}:
        ours = {name for name in NAMES if (name, point) != LATER and accepted({point: {"enabled": [{"name": name}]}})}
        assert ours == {each["Name"] for each in default[point]}, point
