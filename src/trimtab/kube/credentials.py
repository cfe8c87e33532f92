"""Finds the API server and the credentials for it, by kubectl's rules.

The official client reads the kubeconfig. It never reads a token file twice and only logs a failing exec plugin, so
credentials here have a lifetime, after which everything is loaded afresh, and what it logs becomes an error.
"""

import ipaddress
import logging
import math
import os
import ssl
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

from trimtab.errors import InputError
from trimtab.kube.errors import CredentialsError

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
REREAD_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Credentials:
    server: str
    tls: ssl.SSLContext
    headers: tuple[tuple[str, str], ...] = field(repr=False)
    lifetime: float
    """Seconds until `reload` is due."""
    reload: Callable[[], "Credentials"]
    """Reads the files or runs the plugin again, for the same context. It blocks."""
    context: str | None = None
    """None inside a cluster."""
    namespace: str = "default"
    proxy: str | None = field(default=None, repr=False)
    tls_server_name: str | None = None


def load_credentials(kubeconfig: str | Path | None = None, context: str | None = None) -> Credentials:
    """From the file given, else the files in KUBECONFIG, else ~/.kube/config, else the pod's ServiceAccount."""
    if kubeconfig:
        if not (file := Path(kubeconfig).expanduser()).exists():
            raise InputError(f"kubeconfig {kubeconfig} does not exist")
        return _from_kubeconfig([file], context)
    names = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    if files := [file for name in names if name and (file := Path(name).expanduser()).exists()]:
        return _from_kubeconfig(files, context)
    if os.environ.get("KUBERNETES_SERVICE_HOST") and not context:
        return in_cluster_credentials()
    raise InputError(f"no cluster to connect to: found no kubeconfig at {' or '.join(names)}; pass --kubeconfig")


def in_cluster_credentials(folder: Path | None = None) -> Credentials:
    folder = folder or SERVICE_ACCOUNT
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    if not host:
        raise InputError("not inside a cluster: KUBERNETES_SERVICE_HOST is not set")
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    try:
        return Credentials(
            server,
            _tls(str(folder / "ca.crt")),
            (("Authorization", f"Bearer {(folder / 'token').read_text().strip()}"),),
            REREAD_SECONDS,
            lambda: in_cluster_credentials(folder),
            namespace=(folder / "namespace").read_text().strip(),
            proxy=_proxy_from_environment(server),
        )
    except OSError as error:
        raise CredentialsError(f"cannot read the pod's ServiceAccount in {folder}: {error}") from error


def is_loopback(server: str) -> bool:
    host = urlsplit(server).hostname or ""
    return host == "localhost" or _within(host, "127.0.0.0/8") or _within(host, "::1")


def _from_kubeconfig(files: list[Path], context: str | None) -> Credentials:
    from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

    paths = os.pathsep.join(map(str, files))
    with _errors_of(paths):
        merged = KubeConfigMerger(paths)
        # For kubectl the first file to name a context wins; for the library, the last.
        name = context or next(filter(None, (file.get("current-context") for file in merged.config_files.values())), "")
        known = [entry["name"] for entry in merged.config["contexts"].value]
        if name not in known:
            problem = f"has no context {name}" if name else "has no current context"
            raise InputError(f"kubeconfig {paths} {problem}; its contexts are: {', '.join(known) or 'none'}")
        loader = KubeConfigLoader(merged.config, name, config_base_path=None, config_persister=merged.save_changes)
        loader.load_and_set(SimpleNamespace(api_key={}))
        found, chosen = vars(loader), loader.current_context["context"]
        users = (entry["user"].value for entry in merged.config["users"].value if entry["name"] == chosen.get("user"))
        user: dict[str, Any] = next(users, {})
        server = _server(found.get("host"), paths)
        return Credentials(
            server,
            _tls(
                found.get("ssl_ca_cert"), found.get("cert_file"), found.get("key_file"), found.get("verify_ssl", True)
            ),
            _headers(found.get("token"), user),
            _lifetime(found.get("expiry"), user),
            lambda: _from_kubeconfig(files, name),
            name,
            chosen.get("namespace") or "default",
            _checked_proxy(found.get("proxy")) or _proxy_from_environment(server),
            found.get("tls_server_name"),
        )


@contextmanager
def _errors_of(paths: str) -> Iterator[None]:
    logged: list[str] = []

    def capture(record: logging.LogRecord) -> bool:
        logged.append(record.getMessage())
        return False

    root, quiet = logging.getLogger(), logging.NullHandler()  # With no handler, the library would install one.
    root.addFilter(capture)
    root.addHandler(quiet)
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The library checks no types: a malformed file can raise anything.
        # A YAML error quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        cause = f"not valid YAML at line {mark.line + 1}" if mark else " ".join(str(error).split())
        raise InputError(f"cannot use kubeconfig {paths}: {_without_entries(cause)}") from error
    finally:
        root.removeFilter(capture)
        root.removeHandler(quiet)
    if logged:
        raise CredentialsError(f"the credential plugin in kubeconfig {paths} failed: {' '.join(logged[0].split())}")


def _without_entries(message: str) -> str:
    """The library locates a problem by printing the whole entry, secrets included."""
    return message.partition("/{")[0]


def _server(host: str | None, paths: str) -> str:
    if not host or urlsplit(host).scheme not in ("http", "https") or urlsplit(host).port == 0:
        raise InputError(f"kubeconfig {paths}: the cluster's server must be an https:// URL, not {host!r}")
    return host


def _headers(authorization: str | None, user: dict[str, Any]) -> tuple[tuple[str, str], ...]:
    """The library ignores impersonation, which would act with more rights than the kubeconfig means to."""
    extras = (user.get("as-user-extra") or {}).items()
    headers = [
        ("Authorization", authorization),
        ("Impersonate-User", user.get("as")),
        ("Impersonate-Uid", user.get("as-uid")),
        *(("Impersonate-Group", group) for group in user.get("as-groups") or ()),
        *((f"Impersonate-Extra-{key.replace('/', '%2F')}", value) for key, values in extras for value in values),
    ]
    return tuple((name, value.strip()) for name, value in headers if value)


def _lifetime(expiry: Any, user: dict[str, Any]) -> float:
    """A plugin's answer is kept until shortly before it expires; with no expiry, until the server refuses it."""
    if expiry is not None:
        return float(max(expiry.timestamp() - time.time() - 10, 5))
    return math.inf if "exec" in user else REREAD_SECONDS


def _tls(ca: str | None, cert: str | None = None, key: str | None = None, verify: bool = True) -> ssl.SSLContext:
    tls = ssl.create_default_context(cafile=ca)
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Older clusters' authorities lack extensions that it demands.
    if not verify:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    if cert:
        tls.load_cert_chain(cert, key, password="")
    return tls


def _proxy_from_environment(server: str) -> str | None:
    """Like Go, never proxies loopback, and takes address ranges in NO_PROXY."""
    proxies, url = urllib.request.getproxies_environment(), urlsplit(server)
    ranges = proxies.get("no", "").split(",")
    if is_loopback(server) or any(_within(url.hostname or "", entry.strip()) for entry in ranges):
        return None
    proxy = proxies.get(url.scheme)
    return _checked_proxy(proxy) if proxy and not urllib.request.proxy_bypass(url.netloc) else None


def _checked_proxy(proxy: str | None) -> str | None:
    if proxy and "://" not in proxy:
        return f"http://{proxy}"
    if proxy and (scheme := urlsplit(proxy).scheme) not in ("http", "https"):
        raise InputError(f"{scheme} proxies are not supported: use an HTTP proxy, or `kubectl proxy`")
    return proxy


def _within(host: str, network: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    return False
