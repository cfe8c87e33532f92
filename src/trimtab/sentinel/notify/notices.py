"""Decides what a channel should hear after an audit. No clock, no I/O."""

from collections.abc import Mapping
from copy import deepcopy
from datetime import timedelta

from msgspec.structs import replace

from trimtab.sentinel.manifest import Manifest, Severity, Status
from trimtab.sentinel.state import Notice, Outbox

# Bounds the carried state while a channel is down for long.
MOST_WAITING = 6


def post(outbox: Outbox, manifest: Manifest, remind_after: timedelta | None) -> None:
    """Queue a notice if the set of firing checks changed, or if it has lasted for `remind_after`."""
    held = _held(outbox, manifest)
    evidence = held | {check.name: check.detail for check in manifest.firing}
    firing = tuple(sorted(evidence))
    resolved = tuple(name for name in outbox.firing if name not in firing)
    brief = replace(manifest, checks=tuple(manifest.firing))
    outbox.evidence = evidence
    if (manifest.status, firing) != (outbox.status, outbox.firing):
        notice = Notice("resolved" if manifest.status is Status.NOMINAL else "alert", brief, resolved, held)
    elif firing and not outbox.waiting and _due(outbox, manifest, remind_after):
        notice = Notice("reminder", brief, held=held)
    else:
        return
    outbox.waiting = _bounded([*outbox.waiting, notice])
    outbox.status, outbox.firing, outbox.told = manifest.status, firing, manifest.audit_timestamp


def pass_on(outbox: Outbox, manifest: Manifest) -> None:
    """Queue the harm that an audit without this channel found. An outage that is over is reported only once."""
    critical = manifest.at_least(Severity.CRITICAL).checks
    news = tuple(check for check in critical if check.status is Status.ALERT and check.name not in outbox.firing)
    if news:
        outbox.waiting = _bounded([*outbox.waiting, Notice("alert", replace(manifest, checks=news))])
        outbox.evidence = outbox.evidence | {check.name: check.detail for check in news}
        outbox.firing = tuple(sorted({*outbox.firing, *(check.name for check in news)}))
        outbox.status, outbox.told = Status.ALERT, manifest.audit_timestamp


def _bounded(waiting: list[Notice]) -> list[Notice]:
    """Drops the oldest of those that tell of no harm to a service. The latest says how things stand, so it stays."""
    while len(waiting) > MOST_WAITING:
        del waiting[min(range(len(waiting) - 1), key=lambda place: _tells_of_harm(waiting[place]))]
    return waiting


def _tells_of_harm(notice: Notice) -> bool:
    return notice.manifest.at_least(Severity.CRITICAL).status is Status.ALERT


def reconcile(stored: Mapping[str, Outbox], base: Mapping[str, Outbox], own: Mapping[str, Outbox]) -> dict[str, Outbox]:
    """Joins the archive's outboxes with those that were kept in memory while it could not be used.

    `base` is what the archive held when it was last read or written, so it shows what each side has added or sent.
    """
    changed = [name for name in own if own[name] != base.get(name)]
    joined = {name: _joined(stored.get(name, Outbox()), base.get(name, Outbox()), own[name]) for name in changed}
    return deepcopy({**stored, **joined})


def _joined(stored: Outbox, base: Outbox, own: Outbox) -> Outbox:
    waiting = [notice for notice in stored.waiting if notice in own.waiting or notice not in base.waiting]
    waiting += [notice for notice in own.waiting if notice not in base.waiting]
    waiting.sort(key=lambda notice: notice.manifest.audit_timestamp)
    firing = tuple(sorted({*own.firing, *(name for name in stored.firing if name not in base.firing)}))
    return replace(own, waiting=waiting, firing=firing, evidence=stored.evidence | own.evidence)


def _held(outbox: Outbox, manifest: Manifest) -> dict[str, str]:
    """Going blind resolves nothing: a check that could not be made stays as it was."""
    if not any(check.status is Status.UNKNOWN for check in manifest.checks):
        return {}
    judged = {"archive", *(check.name for check in manifest.checks)}  # `archive` is absent when all is well with it
    return {name: outbox.evidence.get(name, "it fired earlier") for name in outbox.firing if name not in judged}


def _due(outbox: Outbox, manifest: Manifest, remind_after: timedelta | None) -> bool:
    if remind_after is None or outbox.told is None:
        return False
    # Scheduled audits start a little early or late, which must not delay a reminder by a whole period.
    return manifest.audit_timestamp - outbox.told >= remind_after * 0.99
