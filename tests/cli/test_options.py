from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from trimtab.cli.app import COMMANDS, app, command_named

CLUSTER = str(Path(__file__).parents[2] / "examples" / "drifted" / "cluster.yaml")


def file_flags():
    """Each command's, so that a new flag is tested too."""
    for name in COMMANDS:
        command, holder = command_named(name), typer.Typer()
        if isinstance(command, typer.Typer):
            found = {f"{name} {word}": each for word, each in typer.main.get_group(command).commands.items()}
        else:
            holder.command()(command)
            found = {name: typer.main.get_command(holder)}
        for words, each in found.items():
            flags = (param.opts[0] for param in each.params if "FILE" in (param.metavar or ""))
            yield from ((words, flag) for flag in flags if flag.startswith("-") and "kubeconfig" not in flag)


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.mark.parametrize(("command", "flag"), list(file_flags()))
def test_an_empty_file_name_is_refused_and_its_flag_named(command, flag):
    result = run(*command.split(), flag, "")
    assert result.exit_code == 2
    assert f"'{flag}'" in result.stderr and "the file name is empty" in result.stderr


@pytest.mark.parametrize(
    "arguments", [("check", ""), ("snapshot", ""), ("scheduler", "--config="), ("sentinel", "audit", "--metrics-url=")]
)
def test_so_is_one_in_another_form(arguments):
    result = run(*arguments)
    assert result.exit_code == 2 and "file name is empty" in result.stderr


def test_an_empty_kubeconfig_is_absent_as_for_kubectl():
    assert run("place", "-f", CLUSTER, "--kubeconfig=").exit_code == 0
