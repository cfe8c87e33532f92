"""Kubernetes quantities such as `250m`, `1.5Gi` and `1e3`, as exact integers."""

import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

from trimtab.errors import InputError

Quantity = str | int | float | None

# Amounts are capped so that a score's "times 100" and a full node's sum both stay inside an int64.
LARGEST = 2**55

_FORM = re.compile(r"([+-]?)([0-9]{0,64})(?:\.([0-9]{0,64}))?(?:[eE]([+-]?[0-9]{1,3})|([KMGTPE]i|[numkMGTPE]))?")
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
    digits = int(whole + fraction)
    if suffix.endswith("i"):
        digits <<= 10 * ("KMGTPE".index(suffix[0]) + 1)
    power = places - len(fraction) + int(exponent or 0) + _POWERS_OF_TEN.get(suffix, 0)
    parts: int = digits * 10**power if power >= 0 else -(-digits // 10**-power)
    return -parts if sign == "-" else parts


def read_milli(quantities: Mapping[str, Quantity] | None, field: str) -> dict[str, int]:
    """A resource list in thousandths. `field` names it in errors."""
    amounts = {}
    for resource, quantity in (quantities or {}).items():
        try:
            amounts[resource] = parse_milli(quantity)
        except ValueError as error:
            raise InputError(f"{field}.{resource}: {error}") from None
        if amounts[resource] < 0:
            raise InputError(f"{field}.{resource}: {quantity!r} is negative")
    return amounts


def in_units(milli: Mapping[str, int]) -> dict[str, int]:
    """The scheduler's units: CPU in millicores, everything else whole and rounded up."""
    return {name: min(LARGEST, amount if name == "cpu" else -(-amount // 1000)) for name, amount in milli.items()}


def read_amounts(quantities: Mapping[str, Quantity] | None, field: str) -> dict[str, int]:
    return in_units(read_milli(quantities, field))
