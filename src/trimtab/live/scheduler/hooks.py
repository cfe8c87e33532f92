"""Runs the plugins of the binding cycle, so that whatever one raises names it."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import msgspec

from trimtab.errors import TrimtabError
from trimtab.kube.client import JSON, MERGE_PATCH, Client
from trimtab.live.scheduler.volumes import bind_volumes
from trimtab.scheduling.contract import FAULTS
from trimtab.scheduling.framework import Plugin, Unschedulable
from trimtab.scheduling.plugins.volume_binding import VolumeBinding

T = TypeVar("T")

_PRE_BIND: dict[type[Plugin], Callable[..., Awaitable[None]]] = {VolumeBinding: bind_volumes}
"""The live halves of the built-in plugins that write and wait, since the engine has no clock."""


class PluginApi:
    """The framework's `Api`."""

    def __init__(self, client: Client) -> None:
        self._client = client

    async def call(self, method: str, path: str, body: Any = None) -> Any:
        content_type = MERGE_PATCH if method == "PATCH" else JSON
        answer = await self._client.request(method, path, body, content_type=content_type)
        return msgspec.json.decode(answer) if answer else None


def pre_bind_of(plugin: Plugin) -> Callable[..., Awaitable[None]]:
    live = _PRE_BIND.get(type(plugin))
    return partial(live, plugin) if live else plugin.pre_bind


async def run_hook(point: str, plugin: Plugin, hook: Callable[..., Awaitable[T]], *arguments: object) -> T:
    """Raises Unschedulable, or a TrimtabError in kube-scheduler's words whose `__cause__` is the plugin's own."""
    try:
        return await hook(*arguments)
    except Unschedulable:
        raise
    except (*FAULTS, asyncio.CancelledError) as error:
        task = asyncio.current_task()
        if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
            raise
        cause = str(error) if isinstance(error, TrimtabError) else f"{type(error).__name__}: {error}"
        raise TrimtabError(f'running {point} plugin "{plugin.name}": {cause}') from error
