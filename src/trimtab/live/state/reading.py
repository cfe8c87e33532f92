"""What the descheduler's next cycle will start from, for those who plan or audit beside it. It writes nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.brake import Halt, incident
from trimtab.descheduling.options import PlanOptions
from trimtab.errors import TrimtabError
from trimtab.kube.client import Client
from trimtab.kube.errors import MissingRights
from trimtab.live.state.installations import find_state
from trimtab.live.state.store import DEFAULT_CONFIG_MAP, Store


@dataclass(frozen=True)
class Outlook:
    halt: Halt | None = None
    closed_nodes: Mapping[str, str] = field(default_factory=dict)
    backing_off: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def restrict(self, options: PlanOptions) -> PlanOptions:
        return replace(options, closed_nodes=self.closed_nodes)

    @property
    def notice(self) -> str | None:
        return f"{self.halt}. No move below is made while it is set." if self.halt else None

    def to_document(self) -> dict[str, Any]:
        if not (halt := self.halt):
            return {}
        causes = {"workloads": list(halt.workloads), "nodes": list(halt.nodes)}
        return {"brake": {"reason": str(halt.reason), "detail": halt.detail, **causes}}


async def read_outlook(client: Client, config_map: str, cluster: Cluster) -> Outlook:
    """Raises KubeError."""
    store, now = Store(client, config_map), datetime.now(UTC)
    try:
        await store.load()
    except MissingRights as error:
        raise MissingRights(error.rights) from error  # The descheduler's role is no remedy here.
    backoff, brake = store.state
    brake.forgive(brake.healed(cluster, now))
    may_be_a_typo = not store.uid and config_map != DEFAULT_CONFIG_MAP
    notes = (f"There is no ConfigMap {config_map}, so no descheduler has set a brake there.",) if may_be_a_typo else ()
    return Outlook(brake.halt() or incident(cluster), brake.closed_nodes(), backoff.active(now), notes)


async def best_outlook(client: Client, config_map: str | None, cluster: Cluster) -> Outlook:
    """A plan is of use without the state, so a failure is only noted."""
    try:
        return await read_outlook(client, await find_state(client, config_map), cluster)
    except TrimtabError as error:
        note = f"Could not look at the descheduler's brake, closed nodes and back-offs: {error}"
        return Outlook(incident(cluster), notes=(note,))
