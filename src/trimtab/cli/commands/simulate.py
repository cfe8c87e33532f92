"""`trimtab simulate`."""

from dataclasses import replace
from datetime import timedelta
from typing import Annotated

import typer

from trimtab.analysis.simulation.controllers import settle
from trimtab.analysis.simulation.cycles import simulate
from trimtab.analysis.simulation.what_if import WhatIf
from trimtab.cli.flags import options, plan_flags, web_flags
from trimtab.cli.flags.groups import with_flag_groups
from trimtab.cli.flags.manifest_flags import ManifestFlags
from trimtab.cli.render.output import print_document, print_warnings, progress
from trimtab.cli.render.simulate import print_simulation
from trimtab.descheduling.policy.builtin import BUILT_IN_NOTE, builtin_policy
from trimtab.errors import InputError
from trimtab.formats.durations import parse_duration

Texts = list[str] | None


@with_flag_groups
def command(
    where: ManifestFlags,
    planning: plan_flags.PlanFlags,
    policy_file: options.PolicyFile = None,
    cycles: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="How many cycles to run.")] = 5,
    descheduling_interval: Annotated[str, typer.Option(metavar="DURATION", help="The time between cycles.")] = "5m",
    add_node: Annotated[Texts, typer.Option(metavar="NODE[=N]", help="Add empty copies of a node.")] = None,
    remove_node: Annotated[
        Texts, typer.Option(metavar="NODE", help="Remove nodes, past every budget. See drain --check.")
    ] = None,
    cordon: Annotated[Texts, typer.Option(metavar="NODE", help="Cordon nodes.")] = None,
    taint: Annotated[Texts, typer.Option(metavar="NODE=KEY[=VALUE]:EFFECT", help="Taint nodes.")] = None,
    fail_zone: Annotated[Texts, typer.Option(metavar="ZONE", help="Make a zone's nodes unreachable.")] = None,
    scale: Annotated[Texts, typer.Option(metavar="NAMESPACE/NAME=N", help="Scale a workload.")] = None,
    output: web_flags.Output = web_flags.Format.TABLE,
) -> None:
    """Run a policy for several cycles in the engine, as upstream would and as trimtab would. Nothing is evicted.

    The what-if flags can be repeated, and apply in the order listed here. NODE may be a pattern, such as 'spot-*'.
    """
    interval, setup = _interval(descheduling_interval), where.setup(policy_file, surge=planning.surge)
    policy = setup.policy or builtin_policy()
    (cluster, engine, time, warnings), applied = where.load_applied(setup)
    if applied.notes or applied.budgets:  # a what-if happens to the cluster that the manifests leave
        settle(cluster, engine, time)
        applied.count_budgets(cluster)
    what_if = WhatIf(cluster, time)
    changes = (
        (what_if.add_nodes, add_node),
        (what_if.remove_nodes, remove_node),
        (what_if.cordon, cordon),
        (what_if.taint, taint),
        (what_if.fail_zone, fail_zone),
        (what_if.scale, scale),
    )
    made = [*applied.notes, *(change(text) for change, texts in changes for text in texts or ())]
    harm = what_if.harm if any(texts for _, texts in changes) else None
    notes = made if policy_file else [*made, BUILT_IN_NOTE]
    with progress("Simulating") as show:
        result = simulate(cluster, policy, engine, time, cycles, planning.options(), interval, show)
    result = replace(result, notes=(*notes, *result.notes), warnings=(*policy.warnings, *warnings, *result.warnings))
    result = replace(result, harm=harm, changes=made)
    print_warnings(result.warnings)
    if output in (web_flags.Format.TABLE, web_flags.Format.MARKDOWN):
        print_simulation(result, markdown=output is web_flags.Format.MARKDOWN)
    elif output is web_flags.Format.HTML:
        from trimtab.web.scene import Scene

        title = web_flags.title_of(where.files, where.context, policy_file)
        web_flags.print_report(Scene(title, cluster, engine, now=time, simulation=result.to_document()))
    else:
        print_document(result.to_document(), output)


def _interval(text: str) -> timedelta:
    try:
        interval = parse_duration(text)
    except InputError as error:
        raise InputError(f"--descheduling-interval: {error}") from None
    if not timedelta(0) < interval <= timedelta(days=366):
        raise InputError(f"--descheduling-interval: {text!r} must be more than 0 and at most a year")
    return interval
