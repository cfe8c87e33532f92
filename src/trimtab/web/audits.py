"""The sentinel's audits, from its archive or a scene. They are read by cluster, so that none crowds out another."""

from datetime import datetime
from typing import Any

from trimtab.sentinel.archive import read_clusters, read_disruptions, read_history, read_verdicts
from trimtab.sentinel.disruptions.record import gaps
from trimtab.sentinel.disruptions.store import Filter
from trimtab.sentinel.manifest import Manifest, Status
from trimtab.sentinel.timeline import alerts, deadlines, silences
from trimtab.web.scene import Scene

_MOST = 500
_DRAWN = 144  # two days, at the default schedule
_LISTED = 200


def audits_of(scene: Scene, cluster: str | None, status: Status | None = None, limit: int = _MOST) -> list[Manifest]:
    """The latest, oldest first."""
    if scene.archive:
        return read_history(scene.archive, cluster, status=status, limit=limit)
    return [each for each in scene.audits if cluster in (None, each.cluster_name) and status in (None, each.status)]


def audit_at(scene: Scene, cluster: str | None, time: datetime) -> Manifest | None:
    """However old it is, since a link may name it."""
    found = read_history(scene.archive, cluster, since=time, until=time) if scene.archive else audits_of(scene, cluster)
    return next((each for each in reversed(found) if each.audit_timestamp == time), None)


def clusters_document(scene: Scene) -> dict[str, Any]:
    names = read_clusters(scene.archive) if scene.archive else sorted({each.cluster_name for each in scene.audits})
    recent, now = filter(None, (audits_of(scene, name, limit=_DRAWN) for name in names)), scene.time()
    return {"now": now, "clusters": [_cluster(audits, now) for audits in recent]}


def _cluster(audits: list[Manifest], now: datetime) -> dict[str, Any]:
    last, deadline = audits[-1], deadlines(audits)[-1]
    is_silent = deadline is not None and now > deadline
    return {"name": last.cluster_name, "status": last.status, "last": last.audit_timestamp, "silent": is_silent}


def history_document(scene: Scene, cluster: str) -> dict[str, Any]:
    """The latest audits, and the alerts of all."""
    audits = audits_of(scene, cluster)
    found = alerts(read_verdicts(scene.archive, cluster) if scene.archive else audits)
    return {
        "audits": audits[-_DRAWN:],
        "silentAfter": silences(audits),
        "alerts": found[:_MOST],
        "earlierAlerts": len(found[_MOST:]),
    }


def disruptions_document(scene: Scene, cluster: str) -> dict[str, Any]:
    """The latest first. `followed` is the last time at which `watch` is known to have followed the pods."""
    found, followed = read_disruptions(scene.archive, Filter(cluster, limit=_LISTED + 1)) if scene.archive else ([], {})
    periods = followed.get(cluster, [])
    last = max((each.until for each in periods), default=None)
    return {
        "disruptions": found[::-1][:_LISTED],
        "more": len(found) > _LISTED,
        "followed": last,
        "gaps": gaps(periods, periods[0].since, last)[::-1] if last else [],
    }
