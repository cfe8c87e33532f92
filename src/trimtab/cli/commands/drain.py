"""`trimtab drain`."""

from dataclasses import replace
from enum import StrEnum
from typing import Annotated

import typer

from trimtab.analysis.drain.answer import Answer
from trimtab.analysis.drain.check import check_drain
from trimtab.analysis.drain.policies import Consent, Emptied
from trimtab.analysis.drain.selection import nodes_chosen, selector_of
from trimtab.cli.flags import options, plan_flags, request_flags, state_flags
from trimtab.cli.render.drain import print_answer
from trimtab.cli.render.output import print_document, print_warnings, progress
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.policy.reading import Policy
from trimtab.descheduling.wording import count, some
from trimtab.errors import InputError, TrimtabError
from trimtab.objects.selectors import EVERYTHING


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    YAML = "yaml"
    MARKDOWN = "markdown"


def command(
    nodes: Annotated[list[str] | None, typer.Argument(metavar="[NODE]...", show_default=False)] = None,
    selector: Annotated[str | None, typer.Option("--selector", "-l", help="Drain the nodes with these labels.")] = None,
    zone: Annotated[str | None, typer.Option("--zone", metavar="ZONE", help="Drain the nodes of this zone.")] = None,
    check: Annotated[bool, typer.Option("--check", "--dry-run", help="Only answer, and write nothing.")] = False,
    partial: Annotated[bool, typer.Option("--partial", help="If some pods are stuck, move the others.")] = False,
    yes: request_flags.Yes = False,
    surge: plan_flags.Surge = None,
    allow_outage: plan_flags.AllowOutage = None,
    force: Annotated[bool, typer.Option("--force", help="Also delete pods that no controller replaces.")] = False,
    delete_emptydir_data: request_flags.DeleteEmptyDirData = False,
    ignore_daemonsets: Annotated[bool, typer.Option("--ignore-daemonsets", help="They always are.")] = False,
    pod_selector: Annotated[str | None, typer.Option(metavar="SELECTOR", help="Move only these pods.")] = None,
    grace_period: request_flags.GracePeriod = -1,
    timeout: Annotated[str, typer.Option(metavar="DURATION", help="No move starts later. 0 is no limit.")] = "0",
    recovery_timeout: request_flags.RecoveryTimeout = "5m",
    state_configmap: state_flags.FoundConfigMap = None,
    files: options.Files = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    scheduler_config: options.SchedulerConfigFile = None,
    kubernetes_version: options.KubernetesVersion = None,
    allow_unverified: plan_flags.AllowUnverified = False,
    own_scheduler: plan_flags.OwnScheduler = None,
    plugin_files: options.PluginFiles = None,
    now: options.Now = None,
    everything: Annotated[bool, typer.Option("--all", help="List every pod and node in the tables.")] = False,
    output: Annotated[Format, typer.Option("-o", "--output", help="How to print the check.")] = Format.TABLE,
) -> None:
    """Check that nodes can be emptied, then cordon them and move their pods off, under the brake.

    Nothing starts if a pod would be stuck, unless --partial is given. Exits 1 if a pod is stuck or a move failed.
    """
    if bool(nodes) == (selector is not None or zone is not None):
        raise InputError("name the nodes, or choose them with --selector and --zone, but not both")
    if not check and (files or now):
        raise InputError(f"{'-f' if files else '--now'} goes only with --check: a drain needs the live cluster")
    labels = None if selector is None else selector_of("--selector", selector)
    pods = EVERYTHING if pod_selector is None else selector_of("--pod-selector", pod_selector)
    consent = Consent(force, delete_emptydir_data, grace_period if grace_period >= 0 else None)
    flags = plan_flags.plan_options(allow_unverified, False, False, own_scheduler, False, allow_outage, surge=surge)
    options.parse_now(now)  # refused before anything is read
    setup = options.load_setup(plugin_files, scheduler_config, surge=surge)

    def emptied(cluster: Cluster) -> Emptied:
        return Emptied(nodes_chosen(nodes or (), labels, zone, cluster), pods)

    if check:
        source = options.load_cluster(files, kubeconfig, context, setup.kinds)
        time = source.time(now)
        engine = options.load_engine(setup.config, kubernetes_version, source)
        stored, notes = state_flags.stored_state(files, kubeconfig, context, state_flags.checked(state_configmap))
        with progress("Checking"):
            asked = Request(Policy(), engine, flags, stored)
            answer = check_drain(asked, source.cluster, emptied(source.cluster), consent, time)
        answer = replace(answer, notes=(*notes, *answer.notes))
        _show(replace(answer, warnings=(*source.warnings, *engine.warnings, *answer.warnings)), output, everything)
        raise typer.Exit(0 if answer.safe else 1)

    from trimtab.live.requests.draining import check_live, drain

    name = f"drain {sorted(nodes or ())} {labels} {zone}"
    request = request_flags.request_for(
        name, setup, flags, kubeconfig, context, kubernetes_version, state_configmap, recovery_timeout, timeout
    )
    answer = request_flags.run(check_live(request, emptied, consent), "nothing was moved")
    _show(answer, output, everything)
    if not (answer.safe or partial):
        raise TrimtabError("nothing was cordoned or moved; with --partial, the pods that can move do")
    request_flags.ask(
        f"Cordon {some(answer.nodes)} on {request.server} and move {count(len(answer.moves), 'pod')}?", yes
    )
    draining = drain(request, Emptied(answer.nodes, pods), consent, answer)
    moved = request_flags.run(draining, "the nodes stay cordoned, and running the drain again goes on from here")
    request_flags.say(f"Drained {some(answer.nodes)}: {count(len(moved), 'pod')} moved.")


def _show(answer: Answer, output: Format, everything: bool) -> None:
    print_warnings(answer.warnings)
    if output in (Format.TABLE, Format.MARKDOWN):
        print_answer(answer, everything=everything, markdown=output is Format.MARKDOWN)
    else:
        print_document(answer.to_document(), output)
