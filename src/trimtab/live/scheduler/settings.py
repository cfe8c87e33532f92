"""What the scheduler is told by its flags and its configuration file."""

import re
from dataclasses import dataclass

from trimtab.live.election import Election
from trimtab.live.server import Serving
from trimtab.scheduling.config import DEFAULT_SCHEDULER, SchedulerConfig

OWN_NAME = "trimtab"
KUBE_SCHEDULER_LEASE = "kube-scheduler"
MISSING_RIGHT_FIX = "bind it to the ClusterRoles system:kube-scheduler and system:volume-scheduler"


@dataclass(frozen=True, slots=True)
class Settings:
    config: SchedulerConfig
    serving: Serving
    election: Election | None
    kubeconfig: str | None = None
    context: str | None = None
    server: str | None = None  # in place of the kubeconfig's
    kubernetes_version: str | None = None
    qps: float = 50
    burst: int = 100
    longest_parked: float = 300


def lease_name(config: SchedulerConfig) -> str:
    """A second scheduler that took kube-scheduler's Lease by default would stop all other scheduling."""
    if named := (config.document.get("leaderElection") or {}).get("resourceName"):
        return str(named)
    if serves_default(config):
        return KUBE_SCHEDULER_LEASE
    name = re.sub(r"[^a-z0-9]+", "-", config.profiles[0].name.lower())[:200].strip("-")
    return name if name.startswith(OWN_NAME) else f"{OWN_NAME}-{name}".rstrip("-")


def serves_default(config: SchedulerConfig) -> bool:
    return any(profile.name == DEFAULT_SCHEDULER for profile in config.profiles)
