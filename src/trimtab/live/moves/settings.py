"""What the flags decide that every program has which moves pods."""

from dataclasses import dataclass, field

from trimtab.descheduling.options import PlanOptions
from trimtab.live.state.store import DEFAULT_CONFIG_MAP


@dataclass(frozen=True, slots=True, kw_only=True)
class MoveSettings:
    """Times are in seconds."""

    kubeconfig: str | None = None
    context: str | None = None
    qps: float = 0
    burst: int = 0
    kubernetes_version: str | None = None
    options: PlanOptions = field(default_factory=PlanOptions)
    dry_run: bool = False
    cycle_deadline: float = 600
    recovery_timeout: float = 300
    state_config_map: str = DEFAULT_CONFIG_MAP
    evictions_in_background: bool = False
