"""The commands: their flags, and the keys of what they print."""

import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import typer
from typer.testing import CliRunner

from lab.released.facts import Facts, shape
from trimtab.cli.app import app

NOW = "2026-01-01T00:00:00Z"

# Flags of the Go programs, which are taken and ignored, and so appear in no list of options.
_GO_FLAGS = """
    disable-http2-serving log-json-split-stream log-text-split-stream permit-address-sharing permit-port-sharing
    logtostderr alsologtostderr skip-headers skip-log-headers add-dir-header one-output enable-http2 cert-dir
    http2-max-streams-per-connection log-flush-frequency log-json-info-buffer-size log-text-info-buffer-size
    tls-cipher-suites tls-curve-preferences tls-sni-cert-key vmodule stderrthreshold
    authentication-skip-lookup authentication-tolerate-lookup-failure contention-profiling profiling
    authentication-kubeconfig authentication-token-webhook-cache-ttl authorization-always-allow-paths
    authorization-kubeconfig authorization-webhook-cache-authorized-ttl authorization-webhook-cache-unauthorized-ttl
    client-ca-file requestheader-allowed-names requestheader-client-ca-file requestheader-extra-headers-prefix
    requestheader-group-headers requestheader-uid-headers requestheader-username-headers kube-api-content-type
    emulated-version feature-gates allow-metric-labels allow-metric-labels-manifest disabled-metrics
    show-hidden-metrics-for-version
"""


def printed(*words: object) -> Any:
    result = CliRunner().invoke(app, [*map(str, words), "-o", "json"], catch_exceptions=False)
    if not result.stdout:
        raise AssertionError(f"trimtab {words[0]} printed nothing: {result.stderr}")
    return json.loads(result.stdout)


def flags(_: Path) -> Facts:
    yield from _flags_of("trimtab", typer.main.get_command(app))
    for command in ("descheduler", "scheduler"):
        for name in _GO_FLAGS.split():
            if CliRunner().invoke(app, [command, f"--{name}=1", "--help"]).exit_code == 0:
                yield f"trimtab {command} --{name}"


def _flags_of(title: str, command: Any) -> Facts:
    yield f"{title} needs {[each.opts[0] for each in command.params if each.required and each.opts[0][0] == '-']}"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for position, argument in enumerate(arguments):
        yield f"{title} argument {position}"
        yield from [f"{title} argument {position} repeats"] * (argument.nargs == -1)
        yield from [f"{title} argument {position} is optional"] * (not argument.required)
    for option in command.params:
        if option not in arguments:
            for name in (*option.opts, *option.secondary_opts):
                yield from (f"{title} {name} {trait}" for trait in _traits(option, typer.Context(command)))
    if hasattr(command, "list_commands"):
        # Once it has listed its commands, the root gives only their summaries.
        lister: Any = command if title != "trimtab" else typer.main.get_command(app)
        for name in lister.list_commands(None):
            yield from _flags_of(f"{title} {name}", command.get_command(None, name))


def _traits(option: Any, context: typer.Context) -> Facts:
    yield "is a switch" if option.is_flag else "takes a value"
    yield from ["repeats"] * option.multiple
    if choices := re.search(r"[\[<](\w+(?:\|\w+)+)[\]>]", (option.get_help_record(context) or [""])[0]):
        yield from (f"may be {choice}" for choice in choices[1].split("|"))
    variables = [option.envvar] if isinstance(option.envvar, str) else option.envvar or ()
    yield from (f"reads ${variable}" for variable in variables)
    if option.default is not None:
        yield f"defaults to '{option.default}'"


def documents(record: Path) -> Facts:
    inputs = record / "inputs"
    dump, policy = ("-f", inputs / "cluster.json"), ("--policy-config-file", inputs / "policy.json")
    yield from shape("plan", printed("plan", *dump, *policy, "--now", NOW))
    yield from shape("plan --no-verify", printed("plan", *dump, *policy, "--now", NOW, "--no-verify"))
    yield from shape("simulate", printed("simulate", *dump, *policy, "--now", NOW, "--cycles", 3))
    yield from shape("explain", printed("explain", *dump, "default/web-0", "default/urgent", "default/huge"))
    yield from shape("place", printed("place", *dump))
    yield from shape("check", printed("check", inputs / "misspelt.json", *dump))
    yield from shape("plugins", printed("plugins"))
    with tempfile.TemporaryDirectory() as folder:
        archive = shutil.copy(record / "stored/sentinel.db", folder)
        audit = "sentinel", "audit", "--metrics-url", inputs / "later.prom", *dump, *policy, "--now", NOW
        yield from shape("sentinel audit", printed(*audit, "--state", Path(folder, "new.db")))
        yield from shape("sentinel history", printed("sentinel", "history", "--state", archive))
        line = CliRunner().invoke(app, [*map(str, audit), "--state-json={}", "-o", "kestra"]).stdout
        yield from (f"sentinel audit -o kestra: {key}" for key in json.loads(line.strip(":\n"))["outputs"])
        table = CliRunner().invoke(app, ["sentinel", "history", f"--state={archive}", "-o", "csv"]).stdout
        columns = table.splitlines()[0].split(",")
        yield from (f"sentinel history -o csv: column {place} is {name}" for place, name in enumerate(columns))
