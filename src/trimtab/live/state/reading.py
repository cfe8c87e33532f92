"""Reads the descheduler's state for those who plan or audit beside it."""

from typing import NamedTuple

from trimtab.descheduling.cycle.state import State
from trimtab.errors import TrimtabError
from trimtab.kube.client import Client
from trimtab.kube.errors import MissingRights
from trimtab.live.state.installations import find_state
from trimtab.live.state.store import DEFAULT_CONFIG_MAP, Store


class Reading(NamedTuple):
    state: State
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    """Why the state is not known. A brake may be set all the same."""


def unread(cause: object) -> Reading:
    warning = f"Could not look at the descheduler's brake, suspect nodes and back-offs: {cause}"
    return Reading(State(), warnings=(warning,))


async def read_state(client: Client, config_map: str) -> Reading:
    """Raises KubeError."""
    store = Store(client, config_map)
    try:
        await store.load()
    except MissingRights as error:
        raise MissingRights(error.rights) from error  # The descheduler's role is no remedy here.
    may_be_a_typo = not store.uid and config_map != DEFAULT_CONFIG_MAP
    notes = (f"There is no ConfigMap {config_map}, so no descheduler has set a brake there.",) if may_be_a_typo else ()
    return Reading(store.state, notes)


async def find_and_read_state(client: Client, config_map: str | None) -> Reading:
    """A plan is of use without the state, so a failure is only a warning."""
    try:
        return await read_state(client, await find_state(client, config_map))
    except TrimtabError as error:
        return unread(error)
