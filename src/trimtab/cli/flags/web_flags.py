"""The flags of the commands that serve the page, or write it as a report."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from trimtab.cli.flags.options import file_path
from trimtab.cli.render.output import safe
from trimtab.errors import InputError
from trimtab.formats.streams import read_text
from trimtab.web.addresses import LOOPBACK, Listening, Room

if TYPE_CHECKING:
    from trimtab.descheduling.plan import Plan
    from trimtab.web.scene import Scene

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
    Option("-o", "--output", help="How to print the result. html is one whole report; markdown suits a pull request."),
]


@dataclass(frozen=True)
class PageFlags:
    """Where the page and the vote are served."""

    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The page's port. 0 takes a free one.")] = 8340
    token_file: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            parser=file_path,
            help=f"The token that visitors give. The default is ${_TOKEN_VARIABLE}; else, if needed, a random one.",
        ),
    ] = None
    vote_address: Annotated[str, Option(metavar="IP", help="Open the vote, and nothing else, on this address.")] = (
        LOOPBACK
    )
    vote_port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The vote's port. 0 takes a free one.")] = 0
    vote_url: Annotated[
        str | None, Option(metavar="URL", help="What the QR code says, if not that address and port.")
    ] = None

    def listening(self, address: str = LOOPBACK, cert: Path | None = None, key: Path | None = None) -> Listening:
        from trimtab.live.tls import server_tls

        tls = server_tls(cert, key) if cert or key else None
        return Listening(address, self.port, _token(self.token_file), tls)

    def room(self) -> Room:
        return Room(self.vote_address, self.vote_port, self.vote_url)


def print_report(scene: "Scene", plan: "Plan | None" = None, review: Mapping[str, object] | None = None) -> None:
    from trimtab.web.report import render_report

    print(render_report(scene, plan, review), end="")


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
