"""Checks files of policies and scheduler configurations: each alone, each against the other, and a cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from trimtab.analysis.check import advice, budgets
from trimtab.cluster.state import Cluster
from trimtab.descheduling.policy.reading import Policy, Registry, review_policy
from trimtab.descheduling.registry import PLUGINS
from trimtab.errors import InputError
from trimtab.formats import search, streams
from trimtab.formats.findings import Finding, Malformed, Report
from trimtab.scheduling import config_points, registry
from trimtab.scheduling.config import SchedulerConfig, default_scheduler_config, review_scheduler_config, spelled_out


@dataclass
class Checked:
    """One configuration, or the cluster. What was read is there only if it has no error."""

    title: str
    report: Report
    policy: Policy | None = None
    scheduler: SchedulerConfig | None = None
    effective: dict[str, Any] | None = None

    @property
    def findings(self) -> list[Finding]:
        return sorted(self.report.findings, key=lambda finding: finding.line or 0)


@dataclass
class Checkup:
    checked: list[Checked] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # why some files could not be checked at all

    @property
    def findings(self) -> list[Finding]:
        return [finding for checked in self.checked for finding in checked.findings]

    @property
    def valid(self) -> bool:
        return not self.unreadable and not any(finding.is_error for finding in self.findings)


def check_files(
    arguments: Sequence[str],
    select: str | None = None,
    cluster: Cluster | None = None,
    policy_plugins: Registry = PLUGINS,
    scheduler_plugins: config_points.Registry = registry.PLUGINS,
    *,
    steered: bool = False,
) -> Checkup:
    """Every configuration in each file, unless `FILE#NAME` or `select` chooses. No address in a file is contacted."""
    checkup = Checkup()
    for argument in arguments:
        try:
            for file, title, found in _find(argument, select):
                checkup.checked.append(_check(file, title, found, policy_plugins, scheduler_plugins))
        except Malformed as error:
            checkup.checked.append(Checked(error.finding.file, Report(findings=[error.finding])))
        except InputError as error:
            checkup.unreadable.append(str(error))
    _compare(checkup.checked, steered)
    if cluster is not None:
        for each in checkup.checked:
            if each.policy:
                advice.advise_on_autoscaler(each.policy, cluster, each.report)
        findings = [Finding("advice", "", None, *each) for each in budgets.budget_advice(cluster)]
        checkup.checked.append(Checked("the cluster's disruption budgets", Report(findings=findings)))
    return checkup


def _find(argument: str, select: str | None) -> Iterator[tuple[str, str, search.Found]]:
    path, choice = search.split_choice(argument)
    everything, file = search.find_all(path), streams.display_name(path)
    kinds = [[found for found in everything if found.kind == kind] for kind in (search.POLICY, search.SCHEDULER)]
    if choice is None and len(everything) > 1:
        choice = select
    if choice is not None and not any(search.choose(candidates, choice) for candidates in kinds):
        raise InputError(search.ask_to_choose(path, max(kinds, key=len), choice))
    for candidates in kinds:
        chosen = set(candidates if choice is None else search.choose(candidates, choice))
        for number, found in enumerate(candidates, 1):
            if found in chosen:
                name = f"{file}#{number}" if len(candidates) > 1 else file
                where = f" in {found}" if found.path or len(candidates) > 1 else ""
                yield file, f"{name}: {found.kind}{where}", found


def _check(
    file: str, title: str, found: search.Found, policy_plugins: Registry, scheduler_plugins: config_points.Registry
) -> Checked:
    checked = Checked(title, report := Report(file, found.document))
    if found.fault:
        report.findings.append(Finding.of_fault(file, found.fault))
    elif found.kind == search.POLICY:
        policy = review_policy(report, policy_plugins)
        advice.advise_on_policy(policy, report)
        if not report.at("error"):
            checked.policy, checked.effective = policy, policy.document
    else:
        scheduler = review_scheduler_config(report, scheduler_plugins)
        if not report.at("error"):
            checked.scheduler, checked.effective = scheduler, spelled_out(scheduler, scheduler_plugins)
    return checked


def _compare(everything: list[Checked], steered: bool) -> None:
    schedulers = [checked.scheduler for checked in everything if checked.scheduler]
    for checked in everything:
        if checked.policy:
            for scheduler in schedulers or [default_scheduler_config()]:
                advice.advise_on_scheduler(
                    checked.policy, scheduler, checked.report, assumed=not schedulers, steered=steered
                )
