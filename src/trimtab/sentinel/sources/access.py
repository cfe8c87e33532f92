"""How to reach a metrics endpoint or a Prometheus server: trust, credentials and patience."""

import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from yarl import URL

from trimtab.errors import InputError
from trimtab.formats.streams import read_text
from trimtab.kube.trust import client_tls


@dataclass(frozen=True)
class Access:
    ca_file: Path | None = None
    server_name: str | None = None
    skip_verify: bool = False
    token_file: Path | None = None
    timeout: float = 10.0

    def tls(self) -> ssl.SSLContext | bool:
        if self.skip_verify:
            return False
        if self.ca_file is None:
            return True
        try:
            return client_tls(self.ca_file)
        except OSError as error:
            cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise InputError(f"--ca-file {self.ca_file}: {cause}") from None

    def headers(self) -> dict[str, str]:
        """Reads the token anew, since projected tokens rotate."""
        token = read_secret(self.token_file, "--bearer-token-file") if self.token_file else ""
        if not (token.isascii() and token.isprintable()):
            raise InputError("the bearer token must be one line of ASCII text")
        return {"Authorization": f"Bearer {token}"} if token else {}


def read_secret(path: Path, flag: str) -> str:
    try:
        secret = read_text(path).strip()
    except OSError as error:
        # Someone who passes the secret itself in place of its file must not see it logged.
        shown = "(a URL, where a file that holds it belongs)" if ":/" in str(path) else path
        raise InputError(f"{flag} {shown}: {error.strerror}") from None
    if not secret:
        raise InputError(f"{flag} {path} is empty")
    return secret


def checked_url(url: str, flag: str) -> str:
    """The error does not repeat the URL, which may be a secret."""
    url = url.strip()
    try:
        parts = URL(url)
        valid = parts.scheme in ("http", "https") and parts.host and parts.port and ":" not in (parts.user or "")
        # Each raises where the resolver, or basic authentication, later would.
        (parts.raw_host or "").encode("idna")
        f"{parts.user}:{parts.password}".encode("latin-1")
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise InputError(f"{flag} must be one http:// or https:// URL")
    return url


def is_url(source: str) -> bool:
    return "://" in source and not source.startswith("file://")


def shown_url(url: str) -> str:
    """Without the password and the query, which do not belong in an archive."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
