"""The tour in a terminal."""

from collections import Counter
from collections.abc import Sequence

from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from trimtab.analysis.simulation.record import Simulation
from trimtab.cli.render.explain import describe
from trimtab.cli.render.output import console, safe, table
from trimtab.cli.render.plan import print_plan
from trimtab.cli.render.simulate import print_simulation
from trimtab.cluster.state import Cluster
from trimtab.descheduling.plan import Plan
from trimtab.scheduling.decision import Decision
from trimtab.sentinel.manifest import Manifest, Status
from trimtab.web.scene import Happening, Scene
from trimtab.web.tour.act import Exhibit

_BAR, _TEXT_WIDTH = 16, 100
_STATUS_STYLES = {Status.NOMINAL: "green", Status.ALERT: "bold red", Status.UNKNOWN: "yellow"}
_TONE_STYLES = {"good": "green", "warn": "yellow", "bad": "bold red"}


def print_heading(number: int, title: str, text: str) -> None:
    terminal = console()
    width = min(terminal.width, _TEXT_WIDTH)
    terminal.print()
    terminal.print(Rule(Text(f"{number}. {title}", "bold"), align="left", style="cyan"), width=width)
    terminal.print(text, width=width)


def print_answer(text: str) -> None:
    terminal = console()
    terminal.print(f"\n{text}", width=min(terminal.width, _TEXT_WIDTH))


def print_exhibit(exhibit: Exhibit) -> None:
    terminal = console()
    terminal.print()
    if isinstance(exhibit, Plan):
        print_plan(exhibit)
    elif isinstance(exhibit, Simulation):
        print_simulation(exhibit)
    elif isinstance(exhibit, Scene):
        for at, (title, history) in enumerate(exhibit.histories.items()):
            terminal.print(Text("\n" * bool(at) + title, "bold"), _history(history), sep="\n")
        if exhibit.brake:
            terminal.print(Text(f"\n{safe(exhibit.brake)}", "red"), width=min(terminal.width, _TEXT_WIDTH))
    elif isinstance(exhibit, Decision):
        for block in describe(exhibit):
            terminal.print(block)
    else:
        terminal.print(_nodes(exhibit) if isinstance(exhibit, Cluster) else _audits(exhibit))


def _nodes(cluster: Cluster) -> Table:
    rows = table("NODE", "CPU REQUESTED", "PODS", "TAINTS")
    for name in sorted(cluster.nodes):
        node, pods = cluster.nodes[name], cluster.pods_on(name)
        share = sum(pod.requests.held.get("cpu", 0) for pod in pods) / node.allocatable["cpu"]
        filled = min(_BAR, round(share * _BAR))
        bar = Text.assemble(("█" * filled, "cyan"), ("·" * (_BAR - filled), "dim"), f" {share:4.0%}")
        apps = Counter(pod.labels.get("app", pod.name) for pod in pods)
        listed = ", ".join(f"{number} {app}" for app, number in sorted(apps.items()))
        rows.add_row(safe(name), bar, safe(listed), Text(safe(", ".join(map(str, node.taints))), "yellow"))
    return rows


def _history(history: Sequence[Happening]) -> Table:
    rows = table("TIME", "SERVICE", "READY PODS", "WHAT HAPPENS", numbers=["TIME", "READY PODS"])
    for clock, app, text, ready, tone in history:
        rows.add_row(clock, safe(app), "" if ready is None else str(ready), Text(text, _TONE_STYLES.get(tone, "")))
    return rows


def _audits(audits: Sequence[Manifest]) -> Table:
    rows = table("TIME", "STATUS", "EVICTED", "WHY", numbers=["EVICTED"])
    for audit in audits:
        evicted = "?" if audit.pods_evicted is None else str(audit.pods_evicted)
        why = "\n".join(safe(f"{check.name}: {check.detail}") for check in audit.firing)
        rows.add_row(f"{audit.audit_timestamp:%H:%M}", Text(audit.status, _STATUS_STYLES[audit.status]), evicted, why)
    return rows
