"""Slack, Alertmanager and a plain webhook: where each is, and how it wants a notice."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

import msgspec

from trimtab.formats.text import safe
from trimtab.sentinel.manifest import Manifest, Severity, Status, severity_of
from trimtab.sentinel.state import Notice
from trimtab.sentinel.wording import moment, ranked

_SLACK_LIMIT = 3900
_SLACK_LINE = 1500
_HELD = "Firing when last judged"


@dataclass(frozen=True)
class Channel:
    name: str
    url: str = field(repr=False)
    payload: Callable[[Notice, datetime], Any]
    remind_after: timedelta | None
    pause: float = 0.0  # seconds between two messages


def slack(url: str, room: str | None, remind_after: timedelta | None) -> Channel:
    def payload(notice: Notice, _now: datetime) -> dict[str, Any]:
        return {"text": slack_text(notice), "mrkdwn": False, "unfurl_links": False} | (
            {"channel": room} if room else {}
        )

    return Channel("slack", url, payload, remind_after, pause=1.0)


def webhook(url: str, remind_after: timedelta | None) -> Channel:
    def payload(notice: Notice, _now: datetime) -> dict[str, Any]:
        extra = {
            "event": notice.kind,
            "severity": notice.manifest.severity,
            "resolved_checks": notice.resolved,
            "held_checks": list(notice.held),
            "text": "\n".join(_lines(notice)),
        }
        return {**msgspec.to_builtins(notice.manifest), **extra}

    return Channel("webhook", url, payload, remind_after)


def alertmanager(url: str, lifetime: timedelta) -> Channel:
    """Alertmanager does its own reminding, and forgets an alert that is not repeated: so every audit repeats it."""

    def payload(notice: Notice, now: datetime) -> list[dict[str, Any]]:
        manifest = notice.manifest
        alerts = [_alert(manifest, check.name, check.detail, now, now + lifetime) for check in manifest.firing]
        for name, detail in notice.held.items():
            alerts.append(_alert(manifest, name, f"{_HELD}: {detail}", now, now + lifetime))
        return alerts + [_alert(manifest, name, "resolved", now, now) for name in notice.resolved]

    parts = urlsplit(url)
    path = parts.path.rstrip("/").removesuffix("/api/v2/alerts") + "/api/v2/alerts"
    return Channel("alertmanager", parts._replace(path=path).geturl(), payload, timedelta())


def _alert(manifest: Manifest, check: str, detail: str, now: datetime, ends: datetime) -> dict[str, Any]:
    # Labels are the alert's identity, so nothing that changes between audits may be one.
    severity = severity_of(check)
    labels = {"alertname": "TrimtabSentinel", "cluster": manifest.cluster_name, "check": check, "severity": severity}
    if severity is Severity.CRITICAL:
        labels["page"] = "true"
    annotations = {"summary": manifest.summary(), "description": detail, "status": manifest.status.value}
    if top := _top_strategy(manifest):
        annotations["top_strategy"] = top
    starts = min(manifest.audit_timestamp, now)
    return {"labels": labels, "annotations": annotations, "startsAt": moment(starts), "endsAt": ends.isoformat()}


def slack_text(notice: Notice) -> str:
    """Escaped, so that a cluster or label name cannot mention anyone or pose as a link."""
    lines = [_shortened(line, _SLACK_LINE) for line in _lines(notice)]
    text = "\n".join(lines).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    text = re.sub(r"@(?=here|channel|everyone)", "@\N{ZERO WIDTH SPACE}", text)
    return text if len(text) <= _SLACK_LIMIT else re.sub(r"&\w*$", "", text[:_SLACK_LIMIT]) + "…"


def _lines(notice: Notice) -> list[str]:
    manifest = notice.manifest
    state = "RESOLVED" if manifest.status is Status.NOMINAL else manifest.status.value
    still = "still " if notice.kind == "reminder" else ""
    lines = [f"Descheduler sentinel: {still}{state} on {manifest.cluster_name} at {moment(manifest.audit_timestamp)}"]
    lines.append(manifest.counts_text())
    if top := _top_strategy(manifest):
        lines.append(f"Top strategy: {top}")
    # A long message is cut at its end.
    worst_first = sorted(manifest.firing, key=lambda check: severity_of(check.name) is not Severity.CRITICAL)
    lines += [f"• {check.name}: {check.detail}" for check in worst_first]
    if notice.held:
        lines.append(f"{_HELD}: {', '.join(notice.held)}")
    if notice.resolved:
        lines.append(f"No longer firing: {', '.join(notice.resolved)}")
    return [safe(line) for line in lines]


def _top_strategy(manifest: Manifest) -> str | None:
    return next(iter(manifest.degraded_strategies or ranked(manifest.evictions_by_strategy)), None)


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + "…"
