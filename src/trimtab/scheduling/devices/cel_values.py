"""Kubernetes' quantities and semantic versions, as values and functions for CEL.

The runtime takes no new types from Python, so each value is bytes: a letter for its type, then a canonical text.
Equal values thus have equal bytes, which makes `==` right.
"""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from trimtab.objects.quantity import parse_exact

_NUMBER = "0|[1-9][0-9]*"
_LABEL = f"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_SEMVER = re.compile(
    rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER})(?:-({_LABEL}(?:\.{_LABEL})*))?(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
)
_LOOSE = re.compile(r"v?([0-9]+)(?:\.([0-9]+)(?:\.([0-9]+)([-+].*)?)?)?")


def quantity(text: str) -> bytes:
    return _from_amount(parse_exact(text))


def semver(text: str, normalize: bool = False) -> bytes:
    """`normalize` accepts a leading v, leading zeros, and a missing minor or patch."""
    if normalize and (loose := _LOOSE.fullmatch(text)):
        text = ".".join(str(int(part or 0)) for part in loose.groups()[:3]) + (loose[4] or "")
    if not _SEMVER.fullmatch(text):
        raise ValueError(f"{text!r} is not a semantic version (such as 1.2.3)")
    return b"V" + text.partition("+")[0].encode()


def _from_amount(amount: Fraction) -> bytes:
    return b"Q" + str(amount).encode()


def _amount(value: bytes | int) -> Fraction:
    return Fraction(value if isinstance(value, int) else _text(value, b"Q"))


def _text(value: bytes, letter: bytes) -> str:
    if value[:1] != letter:
        raise ValueError("no such overload")
    return value[1:].decode()


def _precedence(value: bytes) -> tuple[Any, ...]:
    """A release follows its pre-releases, whose numbers come before their words."""
    core, _, labels = _text(value, b"V").partition("-")
    early = [(0, int(each), "") if each.isdecimal() else (1, 0, each) for each in labels.split(".")]
    return (*map(int, core.split(".")), not labels, early)


def _compare(first: bytes, second: bytes) -> int:
    order: Callable[[bytes], Any] = _amount if first[:1] == b"Q" else _precedence
    return int(order(first) > order(second)) - int(order(first) < order(second))


def _is_integer(value: bytes) -> bool:
    amount = _amount(value)
    return amount.denominator == 1 and -(2**63) <= amount < 2**63


def _as_integer(value: bytes) -> int:
    if not _is_integer(value):
        raise ValueError("cannot convert value to integer")
    return int(_amount(value))


def _accepted_by(parse: Callable[..., bytes]) -> Callable[..., bool]:
    def accepts(*arguments: Any) -> bool:
        try:
            return bool(parse(*arguments))
        except ValueError:
            return False

    return accepts


_OPERAND = ("bytes", "int")

# Name: the function, its result's type, and its signatures, in which {} stands for the name.
FUNCTIONS: dict[str, tuple[Callable[..., Any], str, tuple[str, ...]]] = {
    "quantity": (quantity, "bytes", ("{}(string)",)),
    "isQuantity": (_accepted_by(quantity), "bool", ("{}(string)",)),
    "sign": (lambda a: _compare(a, b"Q0"), "int", ("{}(bytes)", "bytes.{}()")),
    "isInteger": (_is_integer, "bool", ("bytes.{}()",)),
    "asInteger": (_as_integer, "int", ("bytes.{}()",)),
    "asApproximateFloat": (lambda a: float(_amount(a)), "double", ("bytes.{}()",)),
    "add": (lambda a, b: _from_amount(_amount(a) + _amount(b)), "bytes", tuple(f"bytes.{{}}({b})" for b in _OPERAND)),
    "sub": (lambda a, b: _from_amount(_amount(a) - _amount(b)), "bytes", tuple(f"bytes.{{}}({b})" for b in _OPERAND)),
    "compareTo": (_compare, "int", ("bytes.{}(bytes)",)),
    "isGreaterThan": (lambda a, b: _compare(a, b) > 0, "bool", ("bytes.{}(bytes)",)),
    "isLessThan": (lambda a, b: _compare(a, b) < 0, "bool", ("bytes.{}(bytes)",)),
    "semver": (semver, "bytes", ("{}(string)", "{}(string,bool)")),
    "isSemver": (_accepted_by(semver), "bool", ("{}(string)", "{}(string,bool)")),
    "major": (lambda a: _precedence(a)[0], "int", ("bytes.{}()",)),
    "minor": (lambda a: _precedence(a)[1], "int", ("bytes.{}()",)),
    "patch": (lambda a: _precedence(a)[2], "int", ("bytes.{}()",)),
}
