"""`trimtab explain`: every node's verdict for a pod."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Annotated

import typer
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from trimtab.cli import options
from trimtab.cli.output import Format, console, print_document, print_warnings, safe, table
from trimtab.cluster.state import Cluster
from trimtab.descheduling.wording import count
from trimtab.errors import InputError
from trimtab.objects.pod import Pod
from trimtab.scheduling.decision import Decision

_BEST_SHOWN = 10
_NAMES_SHOWN = 3


def command(
    pods: Annotated[list[str] | None, typer.Argument(metavar="[NAMESPACE/POD]...", show_default=False)] = None,
    files: options.Files = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    scheduler_config: options.SchedulerConfigFile = None,
    kubernetes_version: options.KubernetesVersion = None,
    now: options.Now = None,
    plugin_files: options.PluginFiles = None,
    all_nodes: Annotated[bool, typer.Option("--all-nodes", help="List every node in the tables.")] = False,
    output: options.Output = Format.TABLE,
) -> None:
    """Show every node's verdict for a pod: the filter that rejects it, or each plugin's score.

    With no name, explains each pending pod, each against the same cluster. A running pod is decided afresh, as if
    it were gone.
    """
    options.parse_now(now)  # no scheduling decision depends on the time
    setup = options.load_setup(plugin_files, scheduler_config)
    source = options.load_cluster(files, kubeconfig, context, setup.kinds)
    engine, cluster = options.load_engine(setup.config, kubernetes_version, source), source.cluster
    chosen = [_find(name, cluster) for name in pods] if pods else engine.queue(cluster)
    print_warnings([*source.warnings, *engine.warnings, *engine.doubts(chosen)])
    print_warnings(f"{pod.key} is {why}" for pod in chosen if (why := engine.profile_for(pod).held_back(pod)))
    decisions = (engine.explain(pod, cluster) for pod in chosen)
    if output != Format.TABLE:
        print_document({"pods": [decision.to_document() for decision in decisions]}, output)
        return
    terminal = console()
    if not chosen:
        terminal.print("No pod is pending. To explain a running one, name it: trimtab explain NAMESPACE/POD")
    for number, decision in enumerate(decisions):
        for block in ([""] if number else []) + list(_describe(decision, all_nodes)):
            terminal.print(block)


def _find(name: str, cluster: Cluster) -> Pod:
    if pod := cluster.pods.get(name if "/" in name else f"default/{name}"):
        return pod
    same_name = [key for key in cluster.pods if key.endswith("/" + name.rpartition("/")[2])]
    close = same_name or get_close_matches(name, [key for key in cluster.pods if key[:3] == name[:3]][:5000], n=1)
    raise InputError(f"there is no pod {name!r}" + (f"; did you mean {close[0]}?" if close else ""))


def _describe(decision: Decision, all_nodes: bool) -> Iterator[RenderableType]:
    title, feasible = Text(safe(decision.pod.key), "bold"), decision.feasible_nodes
    if decision.node:
        equals = len(decision.best_rows) - 1
        tie = f"; it ties with {count(equals, 'other')}" if equals else ""
        fit = f"  ({len(feasible):,} of {count(len(decision.outcome.row_of), 'node')} fit{tie})"
        yield Text.assemble(title, " → ", (safe(decision.node), "bold green"), (fit, "dim"))
    else:
        yield Text.assemble(title, (" fits nowhere", "bold red"), f"\n{safe(decision.message)}")
    if preemption := decision.preemption:
        victims = ", ".join(victim.key for victim in preemption.victims)
        yield Text(safe(f"It would be nominated to {preemption.node}, preempting {victims}."), "yellow")
    if decision.scoring.parts:
        yield from ("", _scores(decision, feasible, all_nodes))
    if len(feasible) < len(decision.outcome.row_of):
        yield from ("", _rejections(decision, all_nodes))


def _scores(decision: Decision, feasible: Sequence[str], all_nodes: bool) -> Table:
    """Weighted scores, best node first. The longest plugin names lose their prefix, to fit a terminal."""
    scores = {node: decision.scores(node) for node in feasible}
    ranked = sorted(feasible, key=lambda node: (node != decision.node, -sum(scores[node].values()), node))
    plugins = list(scores[ranked[0]])
    headers = [safe(plugin.removeprefix("NodeResources").removeprefix("Pod")) for plugin in plugins]
    shown = table("Node", "Total", *headers, numbers=("Total", *headers))
    for node in ranked if all_nodes else ranked[:_BEST_SHOWN]:
        cells = (str(score) for score in (sum(scores[node].values()), *scores[node].values()))
        shown.add_row(safe(node), *cells, style="green" if node == decision.node else None)
    if not all_nodes and len(ranked) > _BEST_SHOWN:
        shown.caption = f"and {len(ranked) - _BEST_SHOWN:,} more (--all-nodes)"
        shown.caption_justify = "left"
    return shown


def _rejections(decision: Decision, all_nodes: bool) -> Table:
    groups: dict[tuple[str, str], list[str]] = {}
    for node in sorted(decision.outcome.row_of):
        if verdict := decision.verdict(node):
            groups.setdefault((verdict.plugin, ", ".join(verdict.reasons)), []).append(node)
    shown = table("Nodes", "Rejected by", "Because", "Which", numbers=("Nodes",))
    for (plugin, reasons), nodes in sorted(groups.items(), key=lambda group: -len(group[1])):
        listed = nodes if all_nodes or len(nodes) <= _NAMES_SHOWN else [*nodes[:_NAMES_SHOWN], "…"]
        shown.add_row(f"{len(nodes):,}", safe(plugin), safe(reasons), Text(safe(", ".join(listed)), "dim"))
    return shown
