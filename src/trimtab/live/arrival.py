"""A program's first contact with the API server, which may be down or still starting."""

import asyncio
import time

from trimtab.kube.client import Client
from trimtab.kube.errors import KubeError
from trimtab.kube.pacing import backoff
from trimtab.live.logs import Log

_STARTING_SECONDS = 30
_log = Log(__name__)


class Arrival:
    def __init__(self, client: Client) -> None:
        self.problem: str | None = "still connecting"
        """Why the program is not ready; None once the server has answered."""
        self._client = client
        self._down_at: float | None = None

    async def server_version(self, *, patient: bool = True) -> str:
        """Waits for as long as the server is down, if `patient`. A refusal of the credentials is raised."""
        failures = 0
        while True:
            try:
                version = await self._client.server_version()
                if self._just_back():  # until it is ready, it refuses even those who have the right
                    await self._client.request("GET", "/readyz", retries=0)
            except KubeError as error:
                if not patient or (error.is_refusal and not self._just_back()):
                    raise
                self._note(error)
                await asyncio.sleep(backoff(failures := failures + 1, longest=5))
            else:
                self.problem = None
                return version

    def _just_back(self) -> bool:
        return self._down_at is not None and time.monotonic() < self._down_at + _STARTING_SECONDS

    def _note(self, error: KubeError) -> None:
        if self._down_at is None:
            _log.warning("Waiting for the API server", error=error)
        if not error.is_refusal:
            self._down_at = time.monotonic()
        self.problem = str(error)
