"""What the flags of `trimtab descheduler` decide."""

from dataclasses import dataclass, field

from trimtab.descheduling.options import PlanOptions
from trimtab.live.cron import Schedule
from trimtab.live.election import Election
from trimtab.live.server import Serving
from trimtab.live.state.store import DEFAULT_CONFIG_MAP
from trimtab.live.tracing import Tracing


@dataclass(frozen=True, slots=True)
class Settings:
    """Times are in seconds."""

    policy_file: str
    """Empty for the built-in policy."""
    serving: Serving
    kubeconfig: str | None = None
    context: str | None = None
    qps: float = 0
    burst: int = 0
    plugin_files: tuple[str, ...] = ()
    scheduler_config: str | None = None
    kubernetes_version: str | None = None
    options: PlanOptions = field(default_factory=PlanOptions)
    plan_file: str | None = None
    dry_run: bool = False
    interval: float = 0
    schedule: Schedule | None = None
    cycle_deadline: float = 600
    recovery_timeout: float = 300
    state_config_map: str = DEFAULT_CONFIG_MAP
    evictions_in_background: bool = False
    election: Election | None = None
    metrics: bool = True
    tracing: Tracing | None = None

    @property
    def once(self) -> bool:
        return not self.interval and not self.schedule
