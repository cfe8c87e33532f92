"""A client that gives up after --timeout. An audit that says UNKNOWN is worth more than one that waits."""

import asyncio
import os
from collections.abc import Callable
from typing import Any

from trimtab.kube.client import Client
from trimtab.kube.credentials import Credentials
from trimtab.kube.errors import CredentialsError, Unreachable
from trimtab.live.lifecycle import in_thread

# Loading the kubeconfig library, and starting a plugin, take seconds on a busy machine.
_LOGIN_SECONDS = 10


class _TimedClient(Client):
    """The limit is for one request with its retries, and not for a whole list, which grows with the cluster."""

    def __init__(self, credentials: Credentials, seconds: float) -> None:
        super().__init__(credentials)
        self._seconds = seconds

    async def request(self, *arguments: Any, **options: Any) -> bytes:
        options.update(timeout=self._seconds, retries=1)
        try:
            async with asyncio.timeout(self._seconds):
                return await super().request(*arguments, **options)
        except TimeoutError:
            raise Unreachable(self.server, f"no answer within {self._seconds:g}s (--timeout)") from None


async def connect(log_in: Callable[[], Credentials], seconds: float) -> Client:
    """At a terminal, a login plugin may be waiting for a person, and has all the time that it needs."""
    try:
        credentials = await asyncio.wait_for(in_thread(log_in), None if os.isatty(0) else max(seconds, _LOGIN_SECONDS))
    except TimeoutError:
        raise CredentialsError("logging in did not end in time (--timeout)") from None
    return _TimedClient(credentials, seconds)
