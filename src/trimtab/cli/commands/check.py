"""`trimtab check`: every problem in policies and scheduler configurations, at once."""

from collections import Counter
from typing import Annotated, Any

import typer

from trimtab.analysis.check.files import Checked, Checkup, check_files
from trimtab.cli.flags import options
from trimtab.cli.render.output import Format, print_document, print_error, print_warnings, safe
from trimtab.errors import InputError
from trimtab.extensions.loading import load_plugins
from trimtab.formats import yaml
from trimtab.formats.findings import Finding
from trimtab.objects.kinds import NODE_POOLS

Paths = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...", parser=options.file_name, help="Files that hold policies or scheduler configurations."
    ),
]
Select = Annotated[
    str | None,
    typer.Option("--select", metavar="NAME", help="Of several in a file, check only this one: its name or number."),
]
Print = Annotated[bool, typer.Option("--print", help="Write the effective configuration, in today's version.")]
Strict = Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")]
Steer = Annotated[bool, typer.Option("--steer", help="The policy is for a descheduler that chooses each landing.")]


def command(
    paths: Paths,
    select: Select = None,
    print_effective: Print = False,
    strict: Strict = False,
    steer: Steer = False,
    files: options.Files = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    plugin: options.PluginFiles = None,
    output: options.Output = Format.TABLE,
) -> None:
    """Validate policies and scheduler configurations, and each against the other.

    With -f, --kubeconfig or --context, also check that cluster's budgets and NodePools. Else nothing is contacted.
    Exits 1 if there are errors, and 2 if a file cannot be read or holds no configuration.
    """
    plugins, cluster = load_plugins(plugin or ()), None
    if files or kubeconfig or context:
        source = options.load_cluster(files, kubeconfig, context, [NODE_POOLS])
        print_warnings(source.warnings)
        cluster = source.cluster
    checkup = check_files(paths, select, cluster, plugins.descheduling, plugins.scheduling, steered=steer)
    for message in checkup.unreadable:
        print_error(message)
    if print_effective:
        _print_effective(checkup, output)
    elif output == Format.TABLE:
        _print_report(checkup)
    else:
        print_document(_document(checkup), output)
    if checkup.unreadable:
        raise typer.Exit(InputError.exit_code)
    if any(strict or finding.is_error for finding in checkup.findings):
        raise typer.Exit(1)


def _print_report(checkup: Checkup) -> None:
    for checked in checkup.checked:
        for finding in checked.findings:
            print(f"{_severity(finding)}: {safe(finding)}")
        print(safe(f"{checked.title}: {_verdict(checked)}"))


def _print_effective(checkup: Checkup, output: Format) -> None:
    """Nothing is written after an error, so that a redirection never saves half a configuration."""
    for finding in checkup.findings:
        typer.echo(f"{_severity(finding)}: {safe(finding)}", err=True)
    if not checkup.valid:
        return
    documents = [checked.effective for checked in checkup.checked if checked.effective]
    if output == Format.JSON:
        for document in documents:
            print_document(document, output)
    else:
        print(yaml.dump(documents), end="")


def _severity(finding: Finding) -> str:
    return "error" if finding.is_error else "warning"


def _verdict(checked: Checked) -> str:
    counts = Counter(map(_severity, checked.findings))
    parts = [f"{count} {severity}{'s' * (count > 1)}" for severity, count in sorted(counts.items())]
    return ", ".join(parts if counts["error"] else ["ok", *parts])


def _document(checkup: Checkup) -> dict[str, Any]:
    findings = [
        {
            "severity": _severity(each),
            "file": each.file,
            "line": each.line,
            "field": each.field,
            "message": each.message,
        }
        for each in checkup.findings
    ]
    checked = [checked.title for checked in checkup.checked]
    return {"valid": checkup.valid, "checked": checked, "findings": findings, "unreadable": checkup.unreadable}
