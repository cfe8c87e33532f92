"""The credentials in use, renewed when they expire or the server refuses them."""

import asyncio
import logging
import time
from typing import Any

from multidict import CIMultiDict

from trimtab.errors import TrimtabError
from trimtab.kube.credentials import REREAD_SECONDS, Credentials
from trimtab.kube.errors import CredentialsError
from trimtab.kube.proxies import is_loopback
from trimtab.version import VERSION

_PLUGIN_SECONDS = 120
_log = logging.getLogger(__name__)


class Login:
    """One reload runs at a time, however many requests wait for it."""

    def __init__(self, credentials: Credentials) -> None:
        self._reload: asyncio.Future[Any] | None = None
        self._adopt(credentials)

    def headers(self, content_type: str) -> CIMultiDict[str]:
        if content_type not in self._headers:
            # Over loopback, compression only costs both sides time.
            encoding = "identity" if is_loopback(self.credentials.server) else "gzip"
            fixed = {"Accept": "application/json", "Accept-Encoding": encoding, "User-Agent": f"trimtab/{VERSION}"}
            self._headers[content_type] = CIMultiDict(
                self.credentials.headers, **fixed, **{"Content-Type": content_type}
            )
        return self._headers[content_type]

    def expire(self, refused: Credentials) -> None:
        if refused is self.credentials:
            self._due, self._refused = 0.0, True

    async def current(self) -> Credentials:
        if time.monotonic() >= self._due:
            if not self._reload or self._reload.done():
                self._reload = asyncio.ensure_future(self._refresh())
            await asyncio.shield(self._reload)
        return self.credentials

    async def _refresh(self) -> None:
        """What we have may well still work, so a failure counts only once the server has refused that."""
        try:
            async with asyncio.timeout(_PLUGIN_SECONDS):
                fresh = await asyncio.to_thread(self.credentials.reload)
            if fresh.server != self.credentials.server:
                raise CredentialsError(f"the kubeconfig now points to {fresh.server}; restart to follow it")
            self._adopt(fresh)
        except (TrimtabError, TimeoutError) as error:
            problem = f"cannot renew the credentials: {str(error) or 'the plugin did not answer'}"
            refused, self._refused = self._refused, False
            self._due = time.monotonic() + REREAD_SECONDS
            if refused:
                raise CredentialsError(problem) from error
            _log.warning(problem)

    def _adopt(self, credentials: Credentials) -> None:
        self.credentials, self._refused = credentials, False
        self._due = time.monotonic() + credentials.lifetime
        self._headers: dict[str, CIMultiDict[str]] = {}
