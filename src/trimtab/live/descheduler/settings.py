"""What the flags of `trimtab descheduler` decide."""

from dataclasses import dataclass

from trimtab.live.cron import Schedule
from trimtab.live.election import Election
from trimtab.live.moves.settings import MoveSettings
from trimtab.live.server import Serving
from trimtab.live.tracing import Tracing


@dataclass(frozen=True, slots=True)
class Settings(MoveSettings):
    policy_file: str
    """Empty for the built-in policy."""
    serving: Serving
    plugin_files: tuple[str, ...] = ()
    scheduler_config: str | None = None
    plan_file: str | None = None
    interval: float = 0
    schedule: Schedule | None = None
    election: Election | None = None
    metrics: bool = True
    tracing: Tracing | None = None

    @property
    def once(self) -> bool:
        return not self.interval and not self.schedule
