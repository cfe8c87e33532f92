"""The manual's pages, and the terminal sessions that they show."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / name for name in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")] + sorted(ROOT.glob("docs/*.md"))
LAB = ROOT / "lab/README.md"
BLOCK = re.compile(r'^```(\w+(?: live)?)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


class Shown(NamedTuple):
    command: list[str]
    output: str
    code: int

    def check(self, output, code):
        """`...` stands for any text, and spacing does not count."""
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in self.output.split("..."))
        assert re.fullmatch(pattern, " ".join(output.split())), output
        assert code == self.code, output


def session(text):
    """Each command of a `console` block. It must succeed, unless `echo $?` follows it."""
    for entry in re.split(r"^\$ (?!echo )", text, flags=re.MULTILINE)[1:]:
        line, _, rest = entry.partition("\n")
        output, _, code = rest.partition("$ echo $?\n")
        yield Shown(shlex.split(line), output, int(code or 0))


def shown_on(page, language):
    return [shown for kind, _, text in BLOCK.findall(page.read_text()) if kind == language for shown in session(text)]
