"""One HTTP extender: its address, its TLS, and Go's way with JSON."""

import asyncio
import base64
import os
import ssl
import tempfile
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import aiohttp
import msgspec

from trimtab.errors import InputError, TrimtabError
from trimtab.kube.trust import client_tls
from trimtab.objects.pod import Pod
from trimtab.scheduling.config_schema import ExtenderConfig, ExtenderTls

T = TypeVar("T")
_DEFAULT_SECONDS = 5
_KEYED_BY_NODE = ("failednodes", "failedandunresolvablenodes", "nodenametometavictims")


class ExtenderError(TrimtabError):
    pass


class Extender:
    def __init__(self, config: ExtenderConfig) -> None:
        """Raises InputError if its address or certificates are unusable."""
        self.config = config
        self.name = _without_password(config.url_prefix)
        self._seconds = config.http_timeout.total_seconds() or _DEFAULT_SECONDS
        self._tls_config = config.tls_config or ExtenderTls()
        self.secure = config.url_prefix.lower().startswith("https:")
        self.verifies = not self._tls_config.insecure and (
            bool(self._tls_config.ca_file or self._tls_config.ca_data) or not config.enable_https  # as kube-scheduler
        )
        try:
            self._tls = _tls_context(self._tls_config, self.verifies) if self.secure else None
        except (OSError, ValueError) as error:
            raise InputError(f"extender {self.name}: cannot use its tlsConfig: {error}") from error

    def concerns(self, pod: Pod) -> bool:
        managed = self.config.managed_resources
        return not managed or any(resource.name in pod.requests.wanted for resource in managed)

    async def call(self, session: aiohttp.ClientSession, verb: str, body: object, into: type[T]) -> T:
        """The fields of `into` are in lower case."""
        try:
            async with asyncio.timeout(self._seconds):
                status, answer = await self._post(session, verb, msgspec.json.encode(body))
        except TimeoutError:
            raise self.error(verb, f"no answer in {self._seconds:g} s") from None
        except aiohttp.ClientConnectorError as error:
            refused = isinstance(error.os_error, ConnectionError) and error.errno
            raise self.error(verb, os.strerror(refused) if refused else str(error.os_error)) from None
        except (aiohttp.ClientError, OSError) as error:
            raise self.error(verb, f"the connection failed ({type(error).__name__})") from None
        if status != 200:
            raise self.error(verb, f"code {status} {' '.join(answer[:200].decode(errors='replace').split())}".strip())
        try:
            return msgspec.convert(_folded(msgspec.json.decode(answer)), into)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise self.error(verb, f"its answer cannot be read ({error})") from None

    def error(self, verb: str, cause: str) -> ExtenderError:
        return ExtenderError(f"failed {verb} with extender at URL {self.name.rstrip('/')}/{verb}: {cause}")

    async def _post(self, session: aiohttp.ClientSession, verb: str, data: bytes) -> tuple[int, bytes]:
        async with session.post(
            f"{self.config.url_prefix.rstrip('/')}/{verb}",
            data=data,
            headers={"Content-Type": "application/json"},
            ssl=self._tls or True,
            server_hostname=(self._tls_config.server_name or None) if self.secure else None,
        ) as response:
            return response.status, await response.read()


def _folded(value: Any, depth: int = 5) -> Any:
    """Go reads field names in any case, and null as absent. Whole nodes are needed only down to their names."""
    if isinstance(value, list):
        return [_folded(each, depth - 1) for each in value] if depth > 0 else []
    if not isinstance(value, dict):
        return value
    fields = {name.lower(): each for name, each in value.items() if each is not None} if depth > 0 else {}
    return {
        name: {node: _folded(item) for node, item in each.items()}
        if name in _KEYED_BY_NODE and isinstance(each, dict)
        else _folded(each, depth - 1)
        for name, each in fields.items()
    }


def _without_password(url: str) -> str:
    """The address goes into Events, which everyone in a pod's namespace can read."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    except ValueError:
        pass
    raise InputError(f"an extender's urlPrefix is not an http or https address: {url.rpartition('@')[2]!r}")


def _tls_context(config: ExtenderTls, verify: bool) -> ssl.SSLContext:
    authority = _pem(config.ca_data, config.ca_file)
    context = client_tls(ca_data=authority.decode(errors="ignore") or None, verify=verify)
    if config.cert_file and not (config.cert_data or config.key_data):
        context.load_cert_chain(config.cert_file, config.key_file or None, password="")
    elif certificate := _pem(config.cert_data, config.cert_file):
        with tempfile.NamedTemporaryFile() as file:  # ssl takes a client's certificate only from a file
            file.write(certificate + b"\n" + _pem(config.key_data, config.key_file))
            file.flush()
            context.load_cert_chain(file.name, password="")
    return context


def _pem(data: str, file: str) -> bytes:
    if data:
        return base64.b64decode(data)
    return Path(file).read_bytes() if file else b""
