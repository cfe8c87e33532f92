"""Finds the API server and the credentials for it, by kubectl's rules.

The official client reads the kubeconfig. It never reads a token file twice, so credentials here have a lifetime, after
which everything is loaded afresh. Plugins and OIDC are run here, and it is handed their outcome as a plain user.
"""

import base64
import math
import os
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from trimtab.errors import InputError, TrimtabError
from trimtab.kube.errors import CredentialsError
from trimtab.kube.exec_plugin import run_plugin
from trimtab.kube.oidc import Oidc
from trimtab.kube.proxies import checked_proxy, proxy_from_environment
from trimtab.kube.trust import client_tls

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
        return _from_kubeconfig([file], context, Oidc())
    names = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    if files := [file for name in names if name and _has_content(file := Path(name).expanduser())]:
        return _from_kubeconfig(files, context, Oidc())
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
            proxy=proxy_from_environment(server),
        )
    except OSError as error:
        raise CredentialsError(f"cannot read the pod's ServiceAccount in {folder}: {error}") from error


def _has_content(file: Path) -> bool:
    """kubectl passes over a file that is missing or empty."""
    import yaml

    with _errors_of(str(file)):
        return file.exists() and yaml.safe_load(file.read_bytes()) is not None


def _from_kubeconfig(files: list[Path], context: str | None, oidc: Oidc) -> Credentials:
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
        loader = KubeConfigLoader(merged.config, name, config_base_path=None)
        chosen = loader.current_context["context"]
        user, file = _entry(merged.config, "user", chosen.get("user"))
        expiry = _log_in(user, _entry(merged.config, "cluster", chosen.get("cluster"))[0], file, oidc)
        loader.load_and_set(SimpleNamespace(api_key={}))
        found = vars(loader)
        server, basic = _server(found.get("host"), paths)
        return Credentials(
            server,
            _tls(
                found.get("ssl_ca_cert"), found.get("cert_file"), found.get("key_file"), found.get("verify_ssl", True)
            ),
            _headers(found.get("token") or basic, user),
            _lifetime(found["expiry"].timestamp() if "expiry" in found else expiry),
            lambda: _from_kubeconfig(files, name, oidc),
            name,
            chosen.get("namespace") or "default",
            checked_proxy(found.get("proxy")) or proxy_from_environment(server),
            found.get("tls_server_name"),
        )


def _entry(config: Any, kind: str, name: str | None) -> tuple[dict[str, Any], Path]:
    """A user or cluster of the merged files, and the file that it is from."""
    entries = (entry for entry in config[f"{kind}s"].value if entry["name"] == name)
    return next(((entry[kind].value, Path(entry.path).absolute()) for entry in entries), ({}, Path()))


def _log_in(user: dict[str, Any], cluster: dict[str, Any], file: Path, oidc: Oidc) -> float | None:
    """Swaps a plugin or an OIDC provider for what it grants. Gives the time at which that expires."""
    plugin, provider = user.pop("exec", None), user.get("auth-provider") or {}
    if provider.get("name") == "oidc":
        user["token"], expiry = oidc.token(user.pop("auth-provider").get("config") or {}, file)
        return min(expiry, time.time() + REREAD_SECONDS)
    if not plugin or user.get("token") or user.get("tokenFile"):
        return None
    grant = run_plugin(plugin, cluster, file)
    user.update(grant.as_user())
    return grant.expiration_timestamp.timestamp() if grant.expiration_timestamp else math.inf


@contextmanager
def _errors_of(paths: str) -> Iterator[None]:
    try:
        yield
    except TrimtabError:
        raise
    except Exception as error:  # The library checks no types: a malformed file can raise anything.
        # A YAML error quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        cause = f"not valid YAML at line {mark.line + 1}" if mark else " ".join(str(error).split())
        raise InputError(f"cannot use kubeconfig {paths}: {_without_entries(cause)}") from error


def _without_entries(message: str) -> str:
    """The library locates a problem by printing the whole entry, secrets included."""
    return message.partition("/{")[0]


def _server(host: str | None, paths: str) -> tuple[str, str | None]:
    """The URL without its user and password, since messages quote it, and those as an Authorization header."""
    with suppress(ValueError):
        url = urlsplit(host or "")
        login, _, address = url.netloc.rpartition("@")
        server = url._replace(netloc=address).geturl()
        if url.scheme in ("http", "https") and url.port != 0 and "@" not in server:
            pair = unquote_to_bytes(login if ":" in login else f"{login}:")
            return server, f"Basic {base64.b64encode(pair).decode()}" if login else None
    shown = "" if "@" in (host or "") else f", not {host!r}"
    raise InputError(f"kubeconfig {paths}: the cluster's server must be an https:// URL{shown}")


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


def _lifetime(expiry: float | None) -> float:
    """A plugin's answer is kept until shortly before it expires; with no end, until the server refuses it."""
    return REREAD_SECONDS if expiry is None else max(expiry - time.time() - 10, 5)


def _tls(ca: str | None, cert: str | None = None, key: str | None = None, verify: bool = True) -> ssl.SSLContext:
    tls = client_tls(ca, verify=verify)
    if cert:
        tls.load_cert_chain(cert, key, password="")
    return tls
