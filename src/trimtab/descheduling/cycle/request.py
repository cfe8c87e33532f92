"""All that a cycle rests on besides the cluster, whether it is previewed, simulated, audited or made."""

from dataclasses import dataclass, field

from trimtab.descheduling.cycle.state import State
from trimtab.descheduling.options import PlanOptions, Usage
from trimtab.descheduling.policy.reading import Policy
from trimtab.scheduling.engine import Engine


@dataclass(frozen=True)
class Request:
    policy: Policy
    engine: Engine
    options: PlanOptions = field(default_factory=PlanOptions)
    stored: State = field(default_factory=State)
    """As the descheduler left it. Only a Cycle works out what follows from it, so that no two callers disagree."""
    usage: Usage = field(default_factory=Usage)
    seen_outages: frozenset[str] | None = None
    """If a person has agreed to a plan, the workloads that it showed to go down. No other may."""
