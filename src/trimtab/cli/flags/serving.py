"""The flags for serving and logging that the descheduler and the scheduler share with Kubernetes' components."""

import ssl
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trimtab.cli.flags.options import file_path
from trimtab.errors import InputError

if TYPE_CHECKING:
    from trimtab.live.server import Serving

BindAddress = Annotated[str, typer.Option("--bind-address", metavar="IP", help="Where to serve metrics and probes.")]
SecurePort = Annotated[
    int,
    typer.Option("--secure-port", metavar="PORT", min=0, max=65535, help="Their HTTPS port. 0 serves nothing."),
]
TlsCertFile = Annotated[
    Path | None,
    typer.Option(
        "--tls-cert-file", metavar="FILE", parser=file_path, help="The certificate. The default is self-signed."
    ),
]
TlsKeyFile = Annotated[
    Path | None, typer.Option("--tls-private-key-file", metavar="FILE", parser=file_path, help="Its key.")
]
TlsMinVersion = Annotated[str, typer.Option("--tls-min-version", metavar="NAME", help="VersionTLS12 or VersionTLS13.")]
LoggingFormat = Annotated[str, typer.Option("--logging-format", metavar="FORMAT", help="text or json.")]
Verbosity = Annotated[int, typer.Option("-v", "--v", metavar="LEVEL", help="From 4, every decision is logged.")]


def serving(address: str, port: int, cert_file: Path | None, key_file: Path | None, min_version: str) -> "Serving":
    from trimtab.live.server import Serving

    if min_version not in (f"VersionTLS1{minor}" for minor in range(4)):
        raise InputError(f"--tls-min-version must be VersionTLS12 or VersionTLS13, not {min_version!r}")
    oldest = ssl.TLSVersion.TLSv1_3 if min_version == "VersionTLS13" else ssl.TLSVersion.TLSv1_2
    return Serving(address, port, cert_file, key_file, oldest)
