"""The flags of the commands that serve the page, or write it as a report."""

import os
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trimtab.cli.flags.options import file_path
from trimtab.cli.render.output import safe
from trimtab.errors import InputError
from trimtab.formats.streams import read_text

if TYPE_CHECKING:
    from trimtab.descheduling.plan import Plan
    from trimtab.web.addresses import Listening
    from trimtab.web.scene import Scene

DEFAULT_PORT = 8340
LOOPBACK = "127.0.0.1"
_TOKEN_VARIABLE = "TRIMTAB_UI_TOKEN"
_SHORTEST_TOKEN = 16


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    YAML = "yaml"
    HTML = "html"
    MARKDOWN = "markdown"


Output = Annotated[
    Format,
    typer.Option(
        "-o", "--output", help="How to print the result. html is one whole report; markdown suits a pull request."
    ),
]
Port = Annotated[
    int, typer.Option("--port", metavar="N", min=0, max=65535, help="The page's port. 0 takes a free one.")
]
Address = Annotated[
    str, typer.Option("--bind-address", metavar="IP", help="Where the page listens. Beyond loopback it needs a token.")
]
TokenFile = Annotated[
    Path | None,
    typer.Option(
        "--token-file",
        metavar="FILE",
        parser=file_path,
        help=f"The token that visitors must give. The default is ${_TOKEN_VARIABLE}; else, if needed, a random one.",
    ),
]
VoteAddress = Annotated[
    str, typer.Option("--vote-address", metavar="IP", help="Open the vote, and nothing else, on this address.")
]
VotePort = Annotated[
    int, typer.Option("--vote-port", metavar="N", min=0, max=65535, help="The vote's port. 0 takes a free one.")
]
VoteUrl = Annotated[
    str | None, typer.Option("--vote-url", metavar="URL", help="What the QR code says, if not that address and port.")
]


def listening(
    address: str, port: int, token_file: Path | None, cert_file: Path | None = None, key_file: Path | None = None
) -> "Listening":
    from trimtab.live.tls import server_tls
    from trimtab.web.addresses import Listening

    tls = server_tls(cert_file, key_file) if cert_file or key_file else None
    return Listening(address, port, _token(token_file), tls)


def print_report(scene: "Scene", plan: "Plan | None" = None) -> None:
    from trimtab.web.report import render_report

    print(render_report(scene, plan), end="")


def title_of(files: Sequence[str] | None, context: str | None = None, policy_file: str | None = None) -> str:
    """Names the cluster and the policy, without giving away a folder."""
    names = ("standard input" if file == "-" else Path(file).absolute().name for file in files or ())
    policy = Path(policy_file).name if policy_file else "built-in policy"
    return safe(f"{', '.join(names) or context or 'live cluster'} · {policy}").encode(errors="replace").decode()


def _token(file: Path | None) -> str | None:
    try:
        text = read_text(file) if file else os.environ.get(_TOKEN_VARIABLE)
    except OSError as error:
        raise InputError(f"--token-file: cannot read {file}: {error.strerror}") from None
    if text is None:
        return None
    token = text.strip()
    if len(token) < _SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
        where = file or _TOKEN_VARIABLE
        raise InputError(f"{where}: a token must be one line of at least {_SHORTEST_TOKEN} ASCII characters")
    return token
