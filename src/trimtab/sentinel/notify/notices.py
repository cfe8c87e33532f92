"""Decides what a channel should hear after an audit. No clock, no I/O."""

from datetime import timedelta

from msgspec.structs import replace

from trimtab.sentinel.manifest import Manifest, Status
from trimtab.sentinel.state import Notice, Outbox

# Bounds the carried state while a channel is down for long.
MOST_WAITING = 6


def post(outbox: Outbox, manifest: Manifest, remind_after: timedelta | None) -> None:
    """Queue a notice if the set of firing checks changed, or if it has lasted for `remind_after`."""
    firing = _still_firing(outbox, manifest)
    resolved = tuple(name for name in outbox.firing if name not in firing)
    brief = replace(manifest, checks=tuple(manifest.firing))
    if (manifest.status, firing) != (outbox.status, outbox.firing):
        notice = Notice("resolved" if manifest.status is Status.NOMINAL else "alert", brief, resolved)
    elif firing and not outbox.waiting and _due(outbox, manifest, remind_after):
        notice = Notice("reminder", brief)
    else:
        return
    outbox.waiting = [*outbox.waiting, notice][-MOST_WAITING:]
    outbox.status, outbox.firing, outbox.told = manifest.status, firing, manifest.audit_timestamp


def _still_firing(outbox: Outbox, manifest: Manifest) -> tuple[str, ...]:
    """Going blind resolves nothing: a check that could not be made stays as it was."""
    names = {check.name for check in manifest.firing}
    if any(check.status is Status.UNKNOWN for check in manifest.checks):
        names |= set(outbox.firing) - {check.name for check in manifest.checks}
    return tuple(sorted(names))


def _due(outbox: Outbox, manifest: Manifest, remind_after: timedelta | None) -> bool:
    if remind_after is None or outbox.told is None:
        return False
    # Scheduled audits start a little early or late, which must not delay a reminder by a whole period.
    return manifest.audit_timestamp - outbox.told >= remind_after * 0.99
