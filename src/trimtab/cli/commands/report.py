"""`trimtab report`."""

import gc
from enum import StrEnum
from typing import Annotated

import typer
from msgspec.structs import replace

from trimtab.analysis.report.policies import Offer
from trimtab.analysis.report.record import Severity
from trimtab.analysis.report.survey import Survey
from trimtab.cli.flags import plan_flags, web_flags
from trimtab.cli.flags.groups import with_flag_groups
from trimtab.cli.flags.manifest_flags import ManifestFlags
from trimtab.cli.flags.web_flags import Format
from trimtab.cli.render.output import print_document, print_error, print_warnings, progress_bar
from trimtab.cli.render.report import print_findings
from trimtab.descheduling.price_list import PriceList
from trimtab.descheduling.wording import count
from trimtab.errors import InputError
from trimtab.objects.kinds import KUBECTL_DUMP


class FailOn(StrEnum):
    WARNING = "warning"
    CRITICAL = "critical"


@with_flag_groups
def command(
    where: ManifestFlags,
    prices: plan_flags.PricesFile = None,
    fail_on: Annotated[
        FailOn | None, typer.Option(help="Exit with 1 if a finding is this bad. With manifests, only theirs count.")
    ] = None,
    print_policy: Annotated[
        Offer | None, typer.Option(help="Print the policy that a fix names, and do no more.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="List every finding, node and autoscaler.")] = False,
    output: web_flags.Output = Format.TABLE,
) -> None:
    """Show what a lost node or zone would take down, what blocks an upgrade, and what is wasted. Nothing is changed.

    With manifests among the files, it shows what they would add.
    """
    if print_policy:
        print_document(print_policy.document(), "yaml")
        return
    listed = plan_flags.price_list(prices) or PriceList()
    (cluster, engine, time, warnings), manifests = where.load_apart(where.setup())
    if where.files and not (cluster.pods or manifests):  # or a dump of the nodes alone would be all clear
        raise InputError(f"{', '.join(where.files)}: there are no Pods in it. Make a dump with:\n  {KUBECTL_DUMP}")
    gc.freeze()  # the cluster lasts as long as the command, so the collector need not walk it
    with progress_bar() as show:
        report = Survey(cluster, engine, time, listed, show).report(manifests)
    report = replace(report, warnings=(*warnings, *report.warnings))
    print_warnings(report.warnings)
    if output in (Format.TABLE, Format.MARKDOWN):
        print_findings(report, everything=everything, markdown=output is Format.MARKDOWN)
    elif output is Format.HTML:
        from trimtab.web.scene import Scene

        title = web_flags.title_of(where.files, where.context).rpartition(" · ")[0]
        web_flags.print_report(Scene(title, cluster, engine, now=time, report=report.to_document()))
    else:
        print_document(report.to_document(), output)
    if fail_on and (failing := sum(each.severity.reaches(Severity(fail_on)) for each in report.findings)):
        print_error(f"--fail-on {fail_on}: {count(failing, 'finding')}")
        raise typer.Exit(1)
