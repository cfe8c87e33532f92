from datetime import timedelta
from typing import Annotated, Literal

import msgspec
import pytest

from trimtab.errors import InputError
from trimtab.formats import yaml
from trimtab.formats.spec import Spec
from trimtab.formats.strict import convert


class Range(Spec, frozen=True):
    low: Annotated[int, msgspec.Meta(ge=0)]
    high: int = 10

    def problems(self):
        if self.low > self.high:
            yield "low", "is above high"


class Sample(Spec, frozen=True):
    min_age: timedelta | None = None
    mode: Literal["Fast", "Careful"] = "Fast"
    dry_run: bool = False
    names: tuple[str, ...] = ()
    shares: dict[str, float] | None = None
    ranges: tuple[Range, ...] = ()


def read(text):
    return convert(yaml.parse_located(text)[0], Sample, "f.yaml")


def test_reads_every_kind_of_field():
    text = "{minAge: 1m, mode: Careful, dryRun: yes, names: [a], shares: {cpu: 5}, ranges: [{low: 1}]}"
    assert read(text) == Sample(timedelta(minutes=1), "Careful", True, ("a",), {"cpu": 5.0}, (Range(1),))


def test_null_is_absent():
    assert read("names:\ndryRun: null") == Sample()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dryrun: true", "dryrun: unknown field; did you mean dryRun?"),
        ("high: 5", "high: unknown field; high belongs under ranges"),
        ("ranges: [{low: 1, mode: Fast}]", "ranges[0].mode: unknown field; mode belongs at the top level"),
        ("zzz: 1", "zzz: unknown field; the fields here are minAge, mode, dryRun, names, shares, ranges"),
        ("mode: careful", "mode: expected Fast or Careful, found 'careful'; did you mean Careful?"),
        ("dryRun: 'true'", "dryRun: expected true or false, found 'true'; remove the quotes"),
        ("names: a", "names: expected a list, found 'a'; begin each entry with '- '"),
        ("names: [no]", "names[0]: expected text, found false; put it in quotes"),
        ("shares: {cpu: 20%}", "shares.cpu: expected a number, found '20%'; write just 20, without quotes"),
        ("minAge: 300", "minAge: expected a duration such as 90s, found 300"),
        ("ranges: [{}]", "ranges[0].low: is required"),
        ("ranges: [{low: -1}]", "ranges[0].low: expected a value >= 0, found -1"),
        ("ranges: [{low: true}]", "ranges[0].low: expected a whole number, found true"),
        ("ranges: [{low: 11}]", "ranges[0].low: is above high"),
        ("ranges: [{low: 11, high: x}]", "ranges[0].high: expected a whole number, found 'x'"),
        ("{mode: Fast, mode: Careful}", "mode: is given twice, and the first would be lost; merge the two"),
        (
            '"a\\nb\\e": 1',
            "['a\\nb\\x1b']: unknown field; the fields here are minAge, mode, dryRun, names, shares, ranges",
        ),
    ],
)
def test_one_problem_gives_one_message(text, message):
    with pytest.raises(InputError) as caught:
        read(text)
    assert str(caught.value) == f"f.yaml:1: {message}"


@pytest.mark.parametrize(
    "text", ["names: ['{{ .Values.namespace }}']", "names: ['${NAMESPACE}']", "dryRun: ${DRY:=true}"]
)
def test_a_placeholder_is_never_taken_for_a_value(text):
    with pytest.raises(InputError, match="unrendered template"):
        read(text)


def test_all_problems_come_at_once_in_the_order_of_the_file():
    with pytest.raises(InputError) as caught:
        read("ranges:\n- low: 11\n- low: x\nmode: Slow\nnamez: []")
    assert [line.split(":")[1] for line in str(caught.value).splitlines()] == ["2", "3", "4", "5"]


def test_a_flood_of_problems_is_cut_off():
    with pytest.raises(InputError, match="stopped after 500 problems"):
        read(f"names: {list(range(5000))}")
