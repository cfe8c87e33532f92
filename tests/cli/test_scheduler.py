import json

import pytest
from typer.testing import CliRunner

from trimtab.cli.app import app
from trimtab.scheduling.config import load_scheduler_config


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Gives the result, and the settings that the program would have run with."""
    seen = []

    class Scheduler:
        def __init__(self, settings):
            seen.append(settings)

        async def run(self):
            pass

    monkeypatch.setattr("trimtab.live.scheduler.program.Scheduler", Scheduler)
    monkeypatch.setattr("trimtab.live.logs.configure_logging", lambda *_: None)

    def run(*flags, **config):
        if config:
            head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
            (file := tmp_path / "config.yaml").write_text(json.dumps(head | config))
            flags = (*flags, f"--config={file}")
        return CliRunner().invoke(app, ["scheduler", *flags]), seen[-1] if seen else None

    return run


def named(*names):
    return [{"schedulerName": name} for name in names]


@pytest.mark.parametrize(
    ("flags", "config", "lease"),
    [
        ((), {}, "trimtab"),
        (("--scheduler-name=batch",), {}, "trimtab-batch"),
        ((), {"profiles": named("kube-scheduler"), "leaderElection": {"leaderElect": True}}, "trimtab-kube-scheduler"),
        ((), {"profiles": named("batch", "default-scheduler")}, "kube-scheduler"),
        ((), {"parallelism": 16}, "kube-scheduler"),
        ((), {"profiles": named("batch"), "leaderElection": {"resourceName": "kube-scheduler"}}, "kube-scheduler"),
        (("--leader-elect-resource-name=flag",), {"leaderElection": {"resourceName": "file"}}, "flag"),
    ],
)
def test_kube_schedulers_lease_is_taken_only_on_purpose(run, flags, config, lease):
    assert run(*flags, **config)[1].election.key == f"kube-system/{lease}"


def test_defaults(run):
    _, settings = run()
    assert [profile.name for profile in settings.config.profiles] == ["trimtab"]
    assert (settings.qps, settings.burst, settings.serving.port, settings.longest_parked) == (50, 100, 10259, 300)


def test_flags_override_the_file(run):
    config = {
        "clientConnection": {"kubeconfig": "file", "qps": -1, "burst": 7},
        "leaderElection": {"leaderElect": False},
    }
    _, settings = run(**config)
    assert (settings.kubeconfig, settings.qps, settings.burst, settings.election) == ("file", -1, 7, None)
    _, settings = run(
        "--kubeconfig=flag", "--kube-api-qps=9", "--leader-elect=true", "--leader-elect-lease-duration=1m", **config
    )
    assert (settings.kubeconfig, settings.qps, settings.election.lease_duration) == ("flag", 9, 60)
    assert run("--leader-elect=false")[1].election is None


def test_kubeadms_command_line_is_accepted_with_warnings(run):
    result, settings = run(
        "--authentication-kubeconfig=scheduler.conf",
        "--authorization-kubeconfig",
        "scheduler.conf",
        "--bind-address=127.0.0.1",
        "--kubeconfig=scheduler.conf",
        "--leader-elect=true",
        "--profiling=false",
        "-v=2",
    )
    assert result.exit_code == 0 and settings.kubeconfig == "scheduler.conf"
    assert result.stderr.count("has no meaning for trimtab") == 3


@pytest.mark.parametrize(
    ("flags", "config", "words"),
    [
        ((), {"profiles": [{"plugins": {"score": {"enabled": [{"name": "Mystery"}]}}}]}, "Mystery"),
        (("--scheduler-name=a",), {"parallelism": 1}, "not both"),
        (("--leader-elect-renew-deadline=1h",), {}, "lease duration > renew deadline"),
        (("--leader-elect-resource-lock=endpoints",), {}, "must be leases"),
        (("--config=/missing.yaml",), {}, "/missing.yaml"),
        (("--write-config-to=/missing/out.yaml",), {}, "cannot write"),
    ],
)
def test_bad_input_is_named(run, flags, config, words):
    result, settings = run(*flags, **config)
    assert (result.exit_code, settings) == (2, None)
    assert words in result.stderr


def test_the_written_configuration_reads_back(run, tmp_path):
    result, settings = run(f"--write-config-to={tmp_path / 'out.yaml'}")
    assert (result.exit_code, settings) == (0, None)
    assert load_scheduler_config(tmp_path / "out.yaml") == run()[1].config
    assert (tmp_path / "out.yaml").stat().st_mode & 0o077 == 0, "it may hold an extender's key"
