"""What must have happened in a run, if its passing is to mean anything."""

from lab.soak import breakages, endpoints, others, record
from lab.soak.balancer import GATED_BY
from lab.soak.proxy import FAULTS
from lab.soak.replicas import DESCHEDULER, SCHEDULER

ALL_FAULTS = (
    *FAULTS,
    *breakages.FAULTS,
    *(record.CRASHES, others.DRAINS, others.FOREIGN),
    *(f"{program} leaders {how}" for program in (SCHEDULER, DESCHEDULER) for how in ("killed", "paused")),
    *("API servers killed", "tokens rotated", "requests refused for a revoked token"),
)
_WORK = (
    *("pods created", "pods deleted", "nodes created", "nodes deleted", "bindings"),
    *("bindings that left no room for the same pod again", "pods preempted", "evictions"),
    *("cycles that evicted", "cycles that reached the total limit", "Ready pods removed under a budget"),
    *("changes of scheduler leader", "changes of descheduler leader", "writes checked against the Lease"),
    *("calms", "states found equal to a fresh list", "audits that could see", "evictions that the sentinel counted"),
    *("pods released", "released pods evicted", "released pods given back"),
    *(breakages.RESUMED, others.DRAINED, endpoints.MOVED, endpoints.ACCEPTED, endpoints.LOST),
)
_STEERING_WORK = (
    *(GATED_BY.format(role) for role in ("leader", "standby")),
    *("gates lifted", "services' pods bound where they were nominated", "admissions that no replica answered"),
)


def all_work(*, steer: bool) -> tuple[str, ...]:
    return (*_WORK, *_STEERING_WORK * steer)
