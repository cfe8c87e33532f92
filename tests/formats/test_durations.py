from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trimtab.errors import InputError
from trimtab.formats.durations import format_duration, parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("0", 0),
        ("-0", 0),
        ("1h30m", 5400),
        ("5m0s", 300),
        ("1.5h", 5400),
        (".5s", 0.5),
        ("1.s", 1),
        ("300ms", 0.3),
        ("1m1ms", 60.001),
        ("7us", 7e-6),
        ("7\N{MICRO SIGN}s", 7e-6),
        ("999ns", 0),
        ("-1m30s", -90),
        ("+1s1s", 2),
    ],
)
def test_reads_what_go_reads(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    "text", ["", "5", "s", ".s", "1 h", "1H", "1h-5m", "1e3s", "1s\n", "\u0661s", "9" * 9999 + "s"]
)
def test_refuses_what_go_refuses(text):
    with pytest.raises(InputError, match="not a duration"):
        parse_duration(text)


def test_says_how_to_write_days():
    with pytest.raises(InputError, match="write 168h"):
        parse_duration("7d")


def test_refuses_more_than_an_int64_of_nanoseconds():
    with pytest.raises(InputError, match="292 years"):
        parse_duration("2562048h")


@given(st.timedeltas(timedelta(days=-100_000), timedelta(days=100_000)))
def test_reads_back_what_it_writes(duration):
    assert parse_duration(format_duration(duration)) == duration


@given(st.text("0123456789.+-hmsund ", max_size=30))
def test_any_text_is_a_duration_or_an_input_error(text):
    with suppress(InputError):
        assert isinstance(parse_duration(text), timedelta)
