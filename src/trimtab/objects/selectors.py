"""Label selectors: the structured form, the `a=b,c in (d)` text form, and matching."""

import re
from collections.abc import Iterable, Iterator, Mapping

import msgspec

from trimtab.errors import InputError
from trimtab.formats.spec import Spec

LABEL_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
NODE_OPERATORS = (*LABEL_OPERATORS, "Gt", "Lt")
_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?")
_DOMAIN_PART = re.compile(r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?")
_NAME_RULE = "up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"


class Requirement(msgspec.Struct, frozen=True, order=True, cache_hash=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        """Whether a label's value, or its absence, meets the requirement."""
        operator = self.operator
        if operator == "In":
            return value in self.values
        if operator == "NotIn":
            return value not in self.values
        if operator in ("Exists", "DoesNotExist"):
            return (value is not None) == (operator == "Exists")
        if value is None or len(self.values) != 1 or not all(map(_INTEGER.fullmatch, (value, *self.values))):
            return False
        return int(value) > int(self.values[0]) if operator == "Gt" else int(value) < int(self.values[0])

    def __str__(self) -> str:
        if self.operator in ("Exists", "DoesNotExist"):
            return self.key if self.operator == "Exists" else f"!{self.key}"
        if len(self.values) == 1:
            return self.key + {"In": "=", "NotIn": "!=", "Gt": ">", "Lt": "<"}[self.operator] + self.values[0]
        return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"


class Selector(msgspec.Struct, frozen=True, order=True, cache_hash=True):
    """All of its requirements at once. With none, it matches everything."""

    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def of(cls, labels: Mapping[str, str], more: Iterable[Requirement] = ()) -> "Selector":
        equalities = (Requirement(key, "In", (value,)) for key, value in labels.items())
        return cls(tuple(sorted({*equalities, *more})))

    def matches(self, labels: Mapping[str, str]) -> bool:
        for requirement in self.requirements:  # noqa: SIM110 (a generator costs twice as much, on a hot path)
            if not requirement.accepts(labels.get(requirement.key)):
                return False
        return True

    def __str__(self) -> str:
        return ",".join(map(str, self.requirements))


EVERYTHING = Selector()
NOTHING = Selector((Requirement("", "In", ()),))


class Expression(Spec, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] | None = None

    def requirement(self) -> Requirement:
        return Requirement(self.key, self.operator, tuple(sorted(set(self.values or ()))))

    def faults(self, operators: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        if self.operator not in operators:
            yield "operator", f"{self.operator!r} is not one of {', '.join(operators)}"
        elif self.operator in ("Exists", "DoesNotExist"):
            if self.values:
                yield "values", f"must be empty when the operator is {self.operator}"
        elif not self.values:
            yield "values", f"must not be empty when the operator is {self.operator}"


class LabelSelector(Spec, frozen=True):
    """A selector as objects and policies write it."""

    match_labels: dict[str, str] | None = None
    match_expressions: tuple[Expression, ...] | None = None

    def problems(self) -> Iterator[tuple[str, str]]:
        yield from self.faults()
        for key, value in (self.match_labels or {}).items():
            if cause := _key_fault(key) or _value_fault(value):
                yield "matchLabels", cause
        for index, expression in enumerate(self.match_expressions or ()):
            if cause := _key_fault(expression.key):
                yield f"matchExpressions[{index}].key", cause
            for cause in filter(None, map(_value_fault, expression.values or ())):
                yield f"matchExpressions[{index}].values", cause

    def faults(self) -> Iterator[tuple[str, str]]:
        """What no stored object has. Older API servers did let in values that no label can have."""
        for index, expression in enumerate(self.match_expressions or ()):
            for field, cause in expression.faults(LABEL_OPERATORS):
                yield f"matchExpressions[{index}].{field}", cause

    def selector(self) -> Selector:
        return Selector.of(self.match_labels or {}, (each.requirement() for each in self.match_expressions or ()))


def read_selector(wire: LabelSelector | None, field: str) -> Selector:
    """An object's selector. An absent one matches nothing, an empty one everything."""
    if wire is None:
        return NOTHING
    for path, cause in wire.faults():
        raise InputError(f"{field}.{path}: {cause}")
    return wire.selector()


def _key_fault(key: str) -> str | None:
    prefix, slash, name = key.rpartition("/")
    is_domain = len(prefix) <= 253 and all(map(_DOMAIN_PART.fullmatch, prefix.split(".")))
    if _NAME.fullmatch(name) and (is_domain or not slash):
        return None
    return f"{key!r} is not a label key: an optional lower-case domain and '/', then {_NAME_RULE}"


def _value_fault(value: str) -> str | None:
    return f"{value!r} is not a label value: {_NAME_RULE}" if value and not _NAME.fullmatch(value) else None


_KEY = r"[A-Za-z0-9](?:[A-Za-z0-9_./-]*[A-Za-z0-9])?"
_VALUE = r"(?:[A-Za-z0-9](?:[A-Za-z0-9_.-]*[A-Za-z0-9])?)?"
_CLAUSE = re.compile(
    rf"\s*+(?:!\s*+(?P<absent>{_KEY})|(?P<key>{_KEY})"
    rf"(?:\s*+(?P<sign>==|=|!=|>|<)\s*+(?P<value>{_VALUE})|\s++(?P<word>in|notin)\s*+\((?P<list>[^()]*)\))?)"
    r"\s*+(?:,(?=\s*+\S)|\Z)"
)
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", ">": "Gt", "<": "Lt"}


def parse_selector(text: str) -> Selector:
    """Reads kubectl's `-l` syntax. Raises ValueError."""
    requirements = []
    position, end = 0, len(text.rstrip())
    while position < end:
        clause = _CLAUSE.match(text, position)
        requirement = _requirement(clause) if clause else None
        if clause is None or requirement is None:
            raise ValueError(f"cannot read {text[position:].strip()!r} as a label selector (such as a=b,c in (d,e))")
        for cause in filter(None, (_key_fault(requirement.key), *map(_value_fault, requirement.values))):
            raise ValueError(cause)
        requirements.append(requirement)
        position = clause.end()
    return Selector.of({}, requirements)


def _requirement(clause: re.Match[str]) -> Requirement | None:
    if clause["absent"]:
        return Requirement(clause["absent"], "DoesNotExist")
    if not (clause["sign"] or clause["word"]):
        return Requirement(clause["key"], "Exists")
    operator = _OPERATORS[clause["sign"] or clause["word"]]
    values = {clause["value"]} if clause["sign"] else {value.strip() for value in clause["list"].split(",")}
    if operator in ("Gt", "Lt") and not (_INTEGER.fullmatch(clause["value"]) and int(clause["value"]) < 2**63):
        return None
    return Requirement(clause["key"], operator, tuple(sorted(values)))
