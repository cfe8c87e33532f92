"""Renews the token of a kubeconfig's `oidc` auth provider, over verified TLS."""

import base64
import http.client
import json
import logging
import math
import os
import re
import shutil
import tempfile
import time
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote_plus, urlencode, urlsplit

import msgspec

from trimtab.kube.errors import CredentialsError
from trimtab.kube.proxies import proxy_from_environment
from trimtab.kube.trust import client_tls

_SPARE_SECONDS = 10
_TIMEOUT_SECONDS = 30
_log = logging.getLogger(__name__)


class _Discovery(msgspec.Struct):
    token_endpoint: str


class _Tokens(msgspec.Struct):
    id_token: str
    refresh_token: str = ""


class Oidc:
    """Keep one for as long as the login lasts: an issuer may take each refresh token only once."""

    def __init__(self) -> None:
        self._renewed: dict[str, _Tokens] = {}  # by the refresh token in the file

    def token(self, config: Mapping[str, str], file: Path) -> tuple[str, float]:
        """An ID token, and the time at which it expires. It blocks, and raises CredentialsError."""
        stored = _Tokens(config.get("id-token") or "", config.get("refresh-token") or "")
        tokens = max(stored, self._renewed.get(stored.refresh_token, stored), key=lambda each: _expiry(each.id_token))
        if _expiry(tokens.id_token) < time.time() + _SPARE_SECONDS:
            tokens = _renew(config, tokens.refresh_token, file.parent)
            self._renewed = {stored.refresh_token: tokens, tokens.refresh_token: tokens}
            if tokens.refresh_token != stored.refresh_token:
                try:
                    _save(file, stored.refresh_token, tokens.refresh_token)
                except (OSError, ValueError) as error:
                    _log.warning(
                        f"The OIDC issuer has replaced the refresh token, and it cannot be saved in {file}: {error}. "
                        "If the old one stops working, log in again"
                    )
        return tokens.id_token, _expiry(tokens.id_token)


def _save(kubeconfig: Path, spent: str, fresh: str) -> None:
    """Otherwise kubectl would be logged out. Only the token changes, under kubectl's lock and in one step."""
    if not re.fullmatch(r"\w[\w.~+/=-]*", fresh):
        raise ValueError("it has characters that may need quoting")
    file, lock = kubeconfig.resolve(), Path(f"{kubeconfig}.lock")
    lock.touch(0o600, exist_ok=False)
    try:
        entry = rb"""(refresh-token["']?\s*:\s*["']?)%b(?=["'\s,}]|\Z)""" % re.escape(spent.encode())
        text, found = re.subn(entry, rb"\g<1>" + fresh.encode(), file.read_bytes())
        if not found:
            raise ValueError("the old one is not to be found there")
        if not os.access(file, os.W_OK):
            raise ValueError("the file is read-only")
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            (partial := Path(folder, "config")).write_bytes(text)
            shutil.copymode(file, partial)
            os.chown(partial, file.stat().st_uid, file.stat().st_gid)
            partial.replace(file)
    finally:
        lock.unlink()


def _expiry(token: str) -> float:
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        return float(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "==")).get("exp", math.inf))
    return -math.inf


def _renew(config: Mapping[str, str], refresh_token: str, folder: Path) -> _Tokens:
    issuer, client = config.get("idp-issuer-url") or "", config.get("client-id") or ""
    if not (refresh_token and issuer):
        raise CredentialsError("the OIDC token has expired, and the kubeconfig cannot renew it: log in again")
    form = urlencode({"grant_type": "refresh_token", "refresh_token": refresh_token, "client_id": client}).encode()
    try:
        opener = _opener(config, issuer, folder)
        with opener.open(f"{issuer.rstrip('/')}/.well-known/openid-configuration", timeout=_TIMEOUT_SECONDS) as answer:
            request = urllib.request.Request(msgspec.json.decode(answer.read(), type=_Discovery).token_endpoint, form)
        if secret := config.get("client-secret"):
            login = base64.b64encode(f"{quote_plus(client)}:{quote_plus(secret)}".encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {login}")
        with opener.open(request, timeout=_TIMEOUT_SECONDS) as answer:
            tokens = msgspec.json.decode(answer.read(), type=_Tokens)
    except (OSError, ValueError, http.client.HTTPException, msgspec.DecodeError) as error:
        cause = getattr(error, "reason", error)
        raise CredentialsError(f"cannot renew the OIDC token at {urlsplit(issuer).hostname}: {cause}") from None
    return _Tokens(tokens.id_token, tokens.refresh_token or refresh_token)


def _opener(config: Mapping[str, str], issuer: str, folder: Path) -> urllib.request.OpenerDirector:
    """It speaks HTTPS alone, since the discovery document says where the refresh token goes."""
    file, data = config.get("idp-certificate-authority"), config.get("idp-certificate-authority-data")
    tls = client_tls(ca_data=base64.b64decode(data).decode()) if data else client_tls(folder / file if file else None)
    proxy, opener = proxy_from_environment(issuer), urllib.request.OpenerDirector()
    for handler in (
        urllib.request.ProxyHandler({"https": proxy} if proxy else {}),
        urllib.request.HTTPSHandler(context=tls),
        urllib.request.HTTPRedirectHandler(),
        urllib.request.HTTPErrorProcessor(),
        urllib.request.HTTPDefaultErrorHandler(),
        urllib.request.UnknownHandler(),
    ):
        opener.add_handler(handler)
    return opener
