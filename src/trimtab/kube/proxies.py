"""Which proxy a connection goes through, by Go's rules."""

import ipaddress
import urllib.request
from contextlib import suppress
from urllib.parse import urlsplit

from trimtab.errors import InputError


def is_loopback(server: str) -> bool:
    host = urlsplit(server).hostname or ""
    return host == "localhost" or _within(host, "127.0.0.0/8") or _within(host, "::1")


def proxy_from_environment(server: str) -> str | None:
    """Like Go, never proxies loopback, and takes address ranges in NO_PROXY."""
    proxies, url = urllib.request.getproxies_environment(), urlsplit(server)
    ranges = proxies.get("no", "").split(",")
    if is_loopback(server) or any(_within(url.hostname or "", entry.strip()) for entry in ranges):
        return None
    proxy = proxies.get(url.scheme)
    return checked_proxy(proxy) if proxy and not urllib.request.proxy_bypass(url.netloc) else None


def checked_proxy(proxy: str | None) -> str | None:
    if proxy and "://" not in proxy:
        return f"http://{proxy}"
    if proxy and (scheme := urlsplit(proxy).scheme) not in ("http", "https"):
        raise InputError(f"{scheme} proxies are not supported: use an HTTP proxy, or `kubectl proxy`")
    return proxy


def _within(host: str, network: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    return False
