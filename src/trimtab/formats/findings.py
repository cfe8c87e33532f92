"""Everything that is wrong with one configuration, gathered so that it can be reported at once."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from trimtab.errors import InputError
from trimtab.formats import limits
from trimtab.formats.located import Path, line_of, spell

# Every command stops at an "error" and shows a "warning". Only `check` shows "advice". What is "unsupported" is an
# error for `check` and for running the configuration, but no obstacle to predicting what another program will do.
Level = Literal["error", "unsupported", "warning", "advice"]


@dataclass(frozen=True)
class Finding:
    level: Level
    file: str
    line: int | None
    field: str
    message: str

    @classmethod
    def of_fault(cls, file: str, fault: str) -> "Finding":
        """An error from the parser, whose message begins with its line if it has one."""
        line = re.match(r"line (\d+): ", fault)
        return cls("error", file, line and int(line[1]), "", fault[line.end() :] if line else fault)

    @property
    def is_error(self) -> bool:
        return self.level in ("error", "unsupported")

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file and self.line else self.file
        return ": ".join(part for part in (place, self.field, self.message) if part)


class Malformed(InputError):
    """A file could be read, but not parsed."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(str(finding))
        self.finding = finding


@dataclass
class Report:
    """Paths are below `document`, which gives them their lines.

    When the document was converted from an older version, `origins` says where its blocks stand in the file.
    """

    file: str = ""
    document: Any = None
    findings: list[Finding] = field(default_factory=list)
    origins: dict[Path, Path] = field(default_factory=dict)

    def add(self, level: Level, path: Path, message: str) -> None:
        finding = Finding(level, self.file, line_of(self.document, path), spell(self._as_written(path)), message)
        if len(self.findings) >= limits.FINDINGS:
            self.findings.append(Finding("error", self.file, None, "", f"stopped after {limits.FINDINGS} problems"))
            raise InputError("\n".join(map(str, self.findings)))
        if finding not in self.findings:
            self.findings.append(finding)

    def _as_written(self, path: Path) -> Path:
        for length in range(len(path), 0, -1):
            if origin := self.origins.get(path[:length]):
                return (*origin, *path[length:])
        return path

    def error(self, path: Path, message: str) -> None:
        self.add("error", path, message)

    def at(self, level: Level) -> tuple[str, ...]:
        chosen = (finding for finding in self.findings if finding.level == level)
        return tuple(str(finding) for finding in sorted(chosen, key=lambda finding: finding.line or 0))

    def raise_errors(self) -> None:
        if errors := self.at("error"):
            raise InputError("\n".join(errors))


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is most likely a slip for."""
    by_lower_case = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(word[:100].lower(), by_lower_case, n=1, cutoff=0.75)
    return by_lower_case[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A clause to end a message with; empty if nothing is close."""
    match = closest(word, known)
    return f"; did you mean {match}?" if match else ""
