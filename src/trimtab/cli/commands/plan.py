"""`trimtab plan`."""

from dataclasses import replace
from functools import partial
from typing import Annotated

import typer

from trimtab.cli.flags import options, plan_flags, state_flags, web_flags
from trimtab.cli.flags.groups import with_flag_groups
from trimtab.cli.flags.web_flags import Format
from trimtab.cli.render.output import print_document, print_error, print_warnings, progress

Everything = Annotated[bool, typer.Option("--all", help="List every move, node and skipped pod in the tables.")]
FirstRound = Annotated[
    bool, typer.Option("--first-round", help="Leave out the moves that must wait for budgets to refill.")
]
BaselineFile = Annotated[
    str | None,
    typer.Option(
        "--baseline", metavar="POLICY", parser=options.file_name, help="Show what changes against this policy."
    ),
]
MaxMoves = Annotated[
    int | None, typer.Option(metavar="N", min=0, help="Exit with 1 if the whole cycle has more moves.")
]
MaxOutages = Annotated[
    int | None, typer.Option(metavar="N", min=0, help="Exit with 1 if more moves leave a workload with no Ready pod.")
]


@with_flag_groups
def command(
    where: options.ClusterFlags,
    planning: plan_flags.PlanFlags,
    policy_file: options.PolicyFile = None,
    no_verify: plan_flags.NoVerify = False,
    state_configmap: state_flags.FoundConfigMap = None,
    first_round: FirstRound = False,
    baseline: BaselineFile = None,
    max_moves: MaxMoves = None,
    max_outages: MaxOutages = None,
    everything: Everything = False,
    output: web_flags.Output = Format.TABLE,
) -> None:
    """Show which pods a policy would move, where each lands, and why the others stay. Nothing is evicted."""
    from trimtab.analysis.check.gate import Baseline, exceeded_limits
    from trimtab.descheduling.cycle.preview import preview
    from trimtab.descheduling.cycle.request import Request
    from trimtab.descheduling.policy.builtin import BUILT_IN_NOTE, builtin_policy

    state_flags.checked(state_configmap)
    flags, setup = planning.options(no_verify), where.setup(policy_file, surge=planning.surge)
    policy = setup.policy or builtin_policy()
    old = options.load_setup(where.plugin, None, baseline) if baseline else None
    cluster, engine, time, warnings = where.load(setup, old.kinds if old else ())
    stored, state_notes, unread = state_flags.stored_state(where, state_configmap)
    request = Request(policy, engine, flags, stored)
    if not where.files:
        from trimtab.live.moves.usage import usage_for_packing

        usage = state_flags.with_client(where.kubeconfig, where.context, lambda c: usage_for_packing(c, policy, time))
        request = replace(request, usage=usage)
    gated = max_moves is not None or max_outages is not None
    planned = partial(preview, cluster=cluster, now=time, first_round=first_round and not gated)
    with progress("Planning") as show:
        plan = planned(request, progress=lambda name, _: show(f"Planning {name}"))
        against = Baseline(planned(replace(request, policy=old.policy)), plan) if old and old.policy else None
    exceeded = exceeded_limits(plan, max_moves, max_outages)
    if first_round:
        plan = plan.first_round()
    notes = (*([] if policy_file else [BUILT_IN_NOTE]), *state_notes, *plan.notes)
    plan = replace(plan, notes=notes, warnings=(*unread, *policy.warnings, *warnings, *plan.warnings))
    print_warnings(plan.warnings)
    brake = plan.brake.notice if plan.brake else None
    review: dict[str, object] = {"exceeded": exceeded, **({"baseline": against.to_document()} if against else {})}
    if output in (Format.TABLE, Format.MARKDOWN):
        from trimtab.cli.render.plan import print_plan

        print_plan(plan, exceeded, against, everything=everything, markdown=output is Format.MARKDOWN)
    elif output is Format.HTML:
        from trimtab.web.scene import Scene

        scene = Scene(
            web_flags.title_of(where.files, where.context, policy_file), cluster, engine, now=time, brake=brake
        )
        web_flags.print_report(scene, plan, review)
    else:
        print_warnings([brake] if brake else [])
        print_document(plan.to_document() | review, output)
    if exceeded:
        print_error("; ".join(exceeded))
        raise typer.Exit(1)
