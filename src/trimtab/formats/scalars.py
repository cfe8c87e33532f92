"""What an unquoted YAML scalar means to Kubernetes, which is neither YAML 1.1 nor 1.2.

`y` and `off` are booleans and `0644` is octal, but `12:30`, `=`, dates and `1234e567` (too large a number) are text.
"""

import math
import re

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    spelling: value
    for value, words in ((None, "null ~"), (True, "y yes true on"), (False, "n no false off"))
    for word in words.split()
    for spelling in (word, word.capitalize(), word.upper())
}
_NUMBER_STARTS = frozenset("+-.0123456789")
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(0[0-7]*)|[1-9][0-9]*)")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_LONGEST_NUMBER = 400


def resolve(text: str) -> Scalar:
    if text[:1] in _NUMBER_STARTS:
        return _number(text)
    return _WORDS.get(text, text) if text else None


def as_text(text: str) -> Scalar:
    """Where only text or null can stand."""
    return None if resolve(text) is None else text


def as_key(value: Scalar) -> str:
    """Keys end up in JSON, where they are text."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return "null" if value is None else str(value)


def _number(text: str) -> Scalar:
    if len(text) > _LONGEST_NUMBER or text.startswith("._"):
        return text
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        whole = int(digits, 8 if match[1] else 0)
        if -(2**63) <= whole < 2**64:
            return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # On the way through JSON, 1e3 and 20.0 become integers.
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text
