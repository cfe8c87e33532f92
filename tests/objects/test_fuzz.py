"""Seeded property tests of the parsers of quantities and label selectors."""

import math
from contextlib import suppress
from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from trimtab.objects.quantity import parse_milli
from trimtab.objects.selectors import Requirement, Selector, parse_selector

SUFFIXES = (
    {"": 1, "e3": 1000, "E+2": 100, "e-4": Fraction(1, 10**4)}
    | {
        suffix: Fraction(1000) ** power
        for power, suffix in zip([-3, -2, -1, 1, 2, 3, 4, 5, 6], "numkMGTPE", strict=True)
    }
    | {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)}
)
NUMBERS = st.from_regex(r"[0-9]{1,9}(\.[0-9]{0,9})?|\.[0-9]{1,9}", fullmatch=True)
KEYS = st.sampled_from(["a", "in", "notin", "example.com/zone", "A_b-1"])
VALUES = st.sampled_from(["a", "in", "1.2", "x_y-z", "7"])
REQUIREMENTS = st.one_of(
    st.builds(Requirement, KEYS, st.sampled_from(["Exists", "DoesNotExist"]), st.just(())),
    st.builds(Requirement, KEYS, st.sampled_from(["Gt", "Lt"]), st.tuples(st.integers(0, 2**62).map(str))),
    st.builds(
        Requirement, KEYS, st.sampled_from(["In", "NotIn"]), st.sets(VALUES, min_size=1).map(lambda s: tuple(sorted(s)))
    ),
)


@given(st.sampled_from(["", "+", "-"]), NUMBERS)
def test_every_spelling_of_a_quantity_is_exact_and_rounded_away_from_zero(sign, number):
    for suffix, factor in SUFFIXES.items():
        milli = math.ceil(Fraction(number) * factor * 1000)
        assert parse_milli(sign + number + suffix) == (-milli if sign == "-" else milli)


@given(st.text("0123456789.+-eEmKiG _,\u0661", max_size=12) | st.floats() | st.integers())
def test_anything_else_is_a_quantity_or_a_value_error(quantity):
    with suppress(ValueError):
        assert isinstance(parse_milli(quantity), int)


@given(st.lists(REQUIREMENTS, max_size=4))
def test_a_selector_reads_back_what_it_writes(requirements):
    selector = Selector.of({}, requirements)
    assert parse_selector(str(selector)) == selector
    assert parse_selector(f" {selector} ".replace(",", " , ")) == selector


@given(st.lists(st.sampled_from([*"ab1=!,()<> /.\n", " in ", " notin "]), max_size=10).map("".join))
def test_any_text_is_a_selector_that_reads_back_or_a_value_error(text):
    try:
        selector = parse_selector(text)
    except ValueError:
        return
    assert parse_selector(str(selector)) == selector
