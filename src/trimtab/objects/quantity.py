"""Kubernetes quantities such as `250m`, `1.5Gi` and `1e3`, as exact integers."""

import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

from trimtab.errors import InputError

Quantity = str | int | float | None

# Amounts are capped so that a score's "times 100" and a full node's sum both stay inside an int64.
LARGEST = 2**55

_FORM = re.compile(r"([+-]?)([0-9]*+)(?:\.([0-9]*+))?(?:[eE]([+-]?[0-9]{1,19})|([KMGTPE]i|[numkMGTPE]))?")
_PLACES = 1100  # The API server takes any number of digits and any exponent. Beyond this, all are capped alike.
_POWERS_OF_TEN = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}


@lru_cache(maxsize=4096, typed=True)
def parse_milli(quantity: Quantity) -> int:
    """The quantity in thousandths, rounded away from zero as the API server does. Raises ValueError."""
    return 0 if quantity is None else _in_parts(quantity, 3)


@lru_cache(maxsize=4096)
def parse_exact(quantity: str) -> Fraction:
    """The quantity to the last place that Kubernetes keeps, the ninth. Raises ValueError."""
    return Fraction(_in_parts(quantity, 9), 10**9)


def _in_parts(quantity: Quantity, places: int) -> int:
    form = _FORM.fullmatch(str(quantity).strip())
    if form is None or not (form[2] or form[3]):
        raise ValueError(f"{quantity!r} is not a quantity (such as 250m, 2 or 1.5Gi)")
    sign, whole, fraction, exponent, suffix = form.groups("")
    significant = (whole + fraction).lstrip("0")
    dropped = significant[_PLACES:]
    digits = int(significant[:_PLACES] or 0) + bool(dropped.strip("0"))
    if suffix.endswith("i"):
        digits <<= 10 * ("KMGTPE".index(suffix[0]) + 1)
    power = places - len(fraction) + int(exponent or 0) + _POWERS_OF_TEN.get(suffix, 0) + len(dropped)
    power = max(-2 * _PLACES, min(power, _PLACES))
    parts: int = digits * 10**power if power >= 0 else -(-digits // 10**-power)
    return -parts if sign == "-" else parts


def read_milli(quantities: Mapping[str, Quantity] | None, field: str, *, unchecked: bool = False) -> dict[str, int]:
    """A resource list in thousandths. `field` names it in errors.

    In a field that the API server leaves `unchecked`, a negative amount counts as none.
    """
    amounts = {}
    for resource, quantity in (quantities or {}).items():
        try:
            amount = parse_milli(quantity)
        except ValueError as error:
            raise InputError(f"{field}.{resource}: {error}") from None
        if amount < 0 and not unchecked:
            raise InputError(f"{field}.{resource}: {quantity!r} is negative")
        amounts[resource] = max(amount, 0)
    return amounts


def in_units(milli: Mapping[str, int]) -> dict[str, int]:
    """The scheduler's units: CPU in millicores, everything else whole and rounded up."""
    return {name: min(LARGEST, amount if name == "cpu" else -(-amount // 1000)) for name, amount in milli.items()}


def read_amounts(quantities: Mapping[str, Quantity] | None, field: str, *, unchecked: bool = False) -> dict[str, int]:
    return in_units(read_milli(quantities, field, unchecked=unchecked))
