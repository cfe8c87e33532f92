"""Finds a policy or a scheduler configuration wherever it sits in a file.

No wrapper is known by name. Every mapping is asked whether it is one, by its kind or else by its shape, and every
string that looks as if it held one is parsed and searched in turn.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from trimtab.errors import InputError
from trimtab.formats import json, limits, lookalikes, streams, yaml
from trimtab.formats.findings import Finding, Malformed
from trimtab.formats.located import Path, line_of, mappings_in, spell

Kind = Literal["DeschedulerPolicy", "KubeSchedulerConfiguration"]
POLICY: Kind = "DeschedulerPolicy"
SCHEDULER: Kind = "KubeSchedulerConfiguration"

_GROUPS: dict[str, Kind] = {"descheduler": POLICY, "kubescheduler.config.k8s.io": SCHEDULER}
_POLICY_POINTS = {"balance", "deschedule"}
_SCHEDULER_POINTS = {"multiPoint", "score", "preScore", "preFilter", "postFilter", "queueSort", "bind"}
_NAMED_IN_TEXT = re.compile(rf"""kind\\?["']?\s*:\s*\\?["']?({POLICY}|{SCHEDULER})\b|(deschedulerPolicy)["']?\s*:""")
_SHAPED_IN_TEXT = re.compile(r"""(?:profiles|strategies)["']?\s*:""")
_STALE_COPIES = ("kubectl.kubernetes.io/last-applied-configuration", "managedFields")
_MOST_NESTED_TEXTS = 4


@dataclass(frozen=True, eq=False)
class Found:
    """One configuration in a file. If it could not be parsed, `fault` says why."""

    kind: Kind
    document: Any
    line: int | None
    owner: str = ""  # the name of the object that holds it
    path: Path = ()
    fault: str = ""

    def answers_to(self, name: str) -> bool:
        return name in (self.owner, spell(self.path), *self.path)

    def __str__(self) -> str:
        return " ".join(filter(None, (self.owner, spell(self.path), f"(line {self.line})")))


def split_choice(argument: str) -> tuple[str, str | None]:
    """`FILE#NAME` as its two parts, unless a file has that very name."""
    path, mark, choice = argument.rpartition("#")
    return (path, choice) if mark and path and not os.path.exists(argument) else (argument, None)


def find_one(argument: str, kind: Kind) -> tuple[str, Any]:
    """The file's name for messages, and the one `kind` in `FILE` or `FILE#NAME`."""
    path, choice = split_choice(argument)
    name, everything = streams.display_name(path), find_all(path, kind)
    candidates = [found for found in everything if found.kind == kind]
    if not candidates:
        raise InputError(f"{name}: holds a {everything[0].kind}, where a {kind} is needed")
    chosen = candidates if choice is None else choose(candidates, choice)
    if len(chosen) != 1:
        raise InputError(ask_to_choose(path, candidates, choice))
    if chosen[0].fault:
        raise Malformed(Finding.of_fault(name, chosen[0].fault))
    return name, chosen[0].document


def choose(candidates: list[Found], choice: str) -> list[Found]:
    """Those meant by a number, an object's name or a key on the way to them."""
    return [found for number, found in enumerate(candidates, 1) if choice == str(number) or found.answers_to(choice)]


def ask_to_choose(path: str, candidates: list[Found], choice: str | None) -> str:
    problem = f"holds {len(candidates)} configurations" if choice is None else f"#{choice} does not pick out one"
    options = "".join(f"\n  {path}#{number}  {found}" for number, found in enumerate(candidates, 1))
    return f"{streams.display_name(path)}: {problem}; choose by number or name, as in:{options}"


def find_all(path: str, wanted: str = f"{POLICY} or {SCHEDULER}") -> list[Found]:
    """Every configuration of either kind in a file, in order. Finding none is an error."""
    name = streams.display_name(path)
    try:
        data = streams.read_bytes(path, limits.CONFIGURATION_BYTES)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    try:
        documents = yaml.parse_located(json.as_yaml(data))
        found = search(documents)
    except InputError as error:
        raise Malformed(Finding.of_fault(name, lookalikes.explain(data, str(error)))) from None
    if not found:
        raise InputError(f"{name}: " + lookalikes.explain(data, f"holds no {wanted}{_holds_instead(documents)}"))
    return found


def search(documents: list[Any]) -> list[Found]:
    searcher = _Searcher()
    return [found for document in documents for found in searcher.walk(document, (), "", line_of(document), 0)]


class _Searcher:
    def __init__(self) -> None:
        self._budget = limits.CONFIGURATION_VALUES

    def walk(self, value: Any, path: Path, owner: str, line: int | None, texts: int) -> Iterator[Found]:
        self._spend(1)
        if isinstance(value, dict):
            yield from self._mapping(value, path, _name(value) or owner, line, texts)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from self.walk(item, (*path, index), owner, line_of(value, (index,)), texts)
        elif isinstance(value, str) and texts < _MOST_NESTED_TEXTS:
            yield from self._text(value, path, owner, line or 1, texts)

    def _mapping(self, value: dict[str, Any], path: Path, owner: str, line: int | None, texts: int) -> Iterator[Found]:
        if kind := _kind_of(value, path):
            self._spend_on(value)
            yield Found(kind, value, line, owner, path)
            return
        for key, item in value.items():
            if key in _STALE_COPIES:
                continue
            key_line = line_of(value, (key,))
            for found in self.walk(item, (*path, key), owner, key_line, texts):
                if key in getattr(value, "repeated", ()):
                    found = replace(found, fault=f"line {key_line}: {key} is given twice, and the first would be lost")
                yield found

    def _text(self, text: str, path: Path, owner: str, line: int, texts: int) -> Iterator[Found]:
        named = _NAMED_IN_TEXT.search(text)
        if not named and not _SHAPED_IN_TEXT.search(text):
            return
        self._spend(len(text) // 8)
        try:
            # A block of text begins on the line below its key.
            documents = yaml.parse_located(text, first_line=line + ("\n" in text))
        except InputError as error:
            if named:
                kind = SCHEDULER if named[1] == SCHEDULER else POLICY
                fault = lookalikes.explain(b"\n" * line + text.encode(), str(error))
                yield Found(kind, None, line, owner, path, fault)
            return
        for document in documents:
            yield from self.walk(document, path, owner, line_of(document) or line, texts + 1)

    def _spend_on(self, value: Any) -> None:
        self._spend(1)
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            self._spend_on(item)

    def _spend(self, values: int) -> None:
        self._budget -= values
        if self._budget < 0:
            raise InputError(f"expands to more than the limit of {limits.CONFIGURATION_VALUES:,} values")


def _kind_of(value: dict[str, Any], path: Path) -> Kind | None:
    kind, api_version = value.get("kind"), value.get("apiVersion")
    if kind in (POLICY, SCHEDULER):
        # Alone with a name or a version, the kind only points at a configuration, as a patch's target does.
        is_reference = path and value.keys() <= {"kind", "name", "group", "version", "apiGroup", "namespace"}
        return None if is_reference else (POLICY if kind == POLICY else SCHEDULER)
    if isinstance(api_version, str) and api_version.partition("/")[0] in _GROUPS and not str(kind).endswith("Args"):
        return _GROUPS[api_version.partition("/")[0]]
    if path[-1:] == ("deschedulerPolicy",):
        return POLICY
    return _kind_by_shape(value) if kind is None or "deschedulerPolicy" in value else None


def _kind_by_shape(value: dict[str, Any]) -> Kind | None:
    """Helm values leave out the kind, which the chart adds."""
    for profile in mappings_in(value.get("profiles")):
        points = set(profile["plugins"]) if isinstance(profile.get("plugins"), dict) else set()
        if points & _POLICY_POINTS:
            return POLICY
        if points & _SCHEDULER_POINTS or "schedulerName" in profile:
            return SCHEDULER
    strategies = value.get("strategies")
    if isinstance(strategies, dict) and any(re.match(r"Remove[A-Z]|.+NodeUtil|PodLife", name) for name in strategies):
        return POLICY
    return None


def _name(value: dict[str, Any]) -> str:
    metadata = value.get("metadata")
    return str(metadata.get("name") or "") if isinstance(metadata, dict) else ""


def _holds_instead(documents: list[Any]) -> str:
    if not documents:
        return ": it is empty"
    kinds = sorted({repr(item["kind"]) for item in mappings_in(documents) if isinstance(item.get("kind"), str)})
    return f", only {', '.join(kinds[:8])}" if kinds else ": nothing in it has that kind, or `profiles` with plugins"
