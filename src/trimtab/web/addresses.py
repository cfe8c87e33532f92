"""Where the page and the vote listen."""

import ipaddress
import ssl
from dataclasses import dataclass
from urllib.parse import urlsplit

from trimtab.errors import InputError

LOOPBACK = "127.0.0.1"
_EVERY_INTERFACE = ("", "0.0.0.0", "::")


@dataclass(frozen=True)
class Listening:
    address: str = LOOPBACK
    port: int = 0
    """0 takes a free one."""
    token: str | None = None
    """Beyond loopback, one is made up if none is given."""
    tls: ssl.SSLContext | None = None

    def link(self, port: int) -> str:
        host = "localhost" if self.address in _EVERY_INTERFACE else self.address
        return _link("https" if self.tls else "http", host, port)


@dataclass(frozen=True)
class Room:
    """The audience's page has a port of its own, so that opening it opens nothing else."""

    address: str = LOOPBACK
    port: int = 0
    url: str | None = None
    """What the QR code says, if phones reach the page by another name than `address`."""

    def __post_init__(self) -> None:
        if self.url is not None and not (self.url.startswith(("http://", "https://")) and host_of(self.url)):
            raise InputError(f"--vote-url: {self.url!r} is not an http or https URL")
        if self.address in _EVERY_INTERFACE and not self.url:
            raise InputError(
                f"a QR code cannot point at {self.address!r}: give --vote-address this machine's address"
                " on the room's network, or add --vote-url"
            )

    def link(self, port: int) -> str:
        return self.url or _link("http", self.address, port)

    @property
    def hosts(self) -> frozenset[str]:
        return frozenset(filter(None, (self.address.lower(), host_of(self.url or ""))))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def host_of(url: str) -> str:
    """In lower case, without port or brackets. Empty if the URL is malformed."""
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _link(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://[{host}]:{port}/" if ":" in host else f"{scheme}://{host}:{port}/"
