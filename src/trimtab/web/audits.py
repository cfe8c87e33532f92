"""The sentinel's audits, from its archive or a scene. They are read by cluster, so that none crowds out another."""

from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_low
from typing import Any

from trimtab.sentinel.archive import read_clusters, read_history
from trimtab.sentinel.manifest import Manifest, Status
from trimtab.web.scene import Scene

_MOST = 500
_RECENT = 20  # audits, from which a cluster's schedule is judged
_USUAL, _SHORTEST, _LONGEST = timedelta(minutes=20), timedelta(minutes=1), timedelta(days=1)


def audits_of(scene: Scene, cluster: str | None, status: Status | None = None, limit: int = _MOST) -> list[Manifest]:
    """The latest, oldest first."""
    if scene.archive:
        return read_history(scene.archive, cluster, status=status, limit=limit)
    return [each for each in scene.audits if cluster in (None, each.cluster_name) and status in (None, each.status)]


def audit_at(scene: Scene, cluster: str | None, time: datetime) -> Manifest | None:
    """However old it is, since a link may name it."""
    since = read_history(scene.archive, cluster, since=time) if scene.archive else audits_of(scene, cluster)
    return next((each for each in since if each.audit_timestamp == time), None)


def clusters_document(scene: Scene) -> dict[str, Any]:
    names = read_clusters(scene.archive) if scene.archive else sorted({each.cluster_name for each in scene.audits})
    recent = filter(None, (audits_of(scene, name, limit=_RECENT) for name in names))
    return {"now": scene.time(), "clusters": [_cluster(audits) for audits in recent]}


def _cluster(audits: list[Manifest]) -> dict[str, Any]:
    """The archive holds no schedule, so the period is the usual time between audits."""
    pauses = [later.audit_timestamp - earlier.audit_timestamp for earlier, later in pairwise(audits)]
    last, period = audits[-1], min(max(median_low(pauses or [_USUAL]), _SHORTEST), _LONGEST)
    return {
        "name": last.cluster_name,
        "status": last.status,
        "last": last.audit_timestamp,
        "periodSeconds": period.total_seconds(),
    }
