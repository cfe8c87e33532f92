"""`trimtab plan`."""

from dataclasses import replace
from typing import Annotated

import typer

from trimtab.cli import options, plan_flags, web_flags
from trimtab.cli.output import print_document, print_warnings, progress
from trimtab.cli.web_flags import Format

Everything = Annotated[bool, typer.Option("--all", help="List every move, node and skipped pod in the tables.")]
FirstRound = Annotated[
    bool, typer.Option("--first-round", help="Leave out the moves that must wait for budgets to refill.")
]


def command(
    files: options.Files = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    policy_file: options.PolicyFile = None,
    scheduler_config: options.SchedulerConfigFile = None,
    kubernetes_version: options.KubernetesVersion = None,
    now: options.Now = None,
    allow_unverified: plan_flags.AllowUnverified = False,
    allow_pending: plan_flags.AllowPending = False,
    move_jobs: plan_flags.MoveJobs = False,
    no_outage: plan_flags.NoOutage = False,
    own_scheduler: plan_flags.OwnScheduler = None,
    surge: plan_flags.Surge = False,
    steer: plan_flags.Steer = False,
    no_verify: plan_flags.NoVerify = False,
    plugin_files: options.PluginFiles = None,
    first_round: FirstRound = False,
    everything: Everything = False,
    output: web_flags.Output = Format.TABLE,
) -> None:
    """Show which pods a policy would move, where each lands, and why the others stay. Nothing is evicted."""
    from trimtab.descheduling.policy.builtin import SUMMARY, builtin_policy
    from trimtab.descheduling.preview import preview_cycle
    from trimtab.descheduling.rounds import make_plan

    time = options.parse_now(now)
    flags = plan_flags.plan_options(
        allow_unverified, allow_pending, move_jobs, own_scheduler, no_verify, no_outage, surge=surge, steer=steer
    )
    setup = options.load_setup(plugin_files, scheduler_config, policy_file, surge=surge)
    policy = setup.policy or builtin_policy()
    source = options.load_cluster(files, kubeconfig, context, setup.kinds)
    engine = options.load_engine(setup.config, kubernetes_version, source)
    with progress("Planning") as show:
        planning = make_plan if first_round else preview_cycle
        plan = planning(source.cluster, policy, engine, time, flags, progress=lambda name, _: show(f"Planning {name}"))
    built_in = (
        () if policy_file else (f"No --policy-config-file was given, so this is the built-in policy: {SUMMARY}.",)
    )
    warnings = (*policy.warnings, *source.warnings, *engine.warnings, *plan.warnings)
    plan = replace(plan, notes=(*built_in, *plan.notes), warnings=warnings)
    print_warnings(plan.warnings)
    if output is Format.TABLE:
        from trimtab.cli.plan_tables import print_plan

        print_plan(plan, everything=everything)
    elif output is Format.HTML:
        from trimtab.web.scene import Scene

        scene = Scene(web_flags.title_of(files, context, policy_file), source.cluster, engine, now=time)
        web_flags.print_report(scene, plan)
    else:
        print_document(plan.to_document(), output)
