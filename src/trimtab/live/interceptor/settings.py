"""What the interceptor's flags decide."""

from dataclasses import dataclass
from datetime import timedelta

from trimtab.descheduling.interception.verdicts import Terms
from trimtab.live.moves.ways.way import interceptors_signature
from trimtab.live.server import Serving


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    serving: Serving
    kubeconfig: str | None
    context: str | None
    qps: float
    burst: int
    dry_run: bool
    recovery_timeout: float
    state_config_map: str
    most_surges: int
    replicas: int
    metrics: bool

    @property
    def terms(self) -> Terms:
        timeout = timedelta(seconds=self.recovery_timeout)
        return Terms(interceptors_signature(self.state_config_map), timeout, self.most_surges, self.replicas)
