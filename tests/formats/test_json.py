import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trimtab.errors import InputError
from trimtab.formats import limits
from trimtab.formats.json import _FAULT, stream
from trimtab.formats.pieces import Piece

# Text and nesting that look like the seam between two items.
KEYS = st.sampled_from(["a", "items", "kind"])
VALUES = st.recursive(
    st.sampled_from([None, True, False, -12.5e-30, 1234567, '},{"a"', "\\", '"', "\U0001f600", "]"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)
ITEMS = st.lists(st.dictionaries(KEYS, VALUES, min_size=1), max_size=12)
LAYOUTS = st.sampled_from([{"indent": 4}, {"indent": "\t"}, {"separators": (",", ":")}, {"ensure_ascii": False}])


def read(text, size):
    data = text.encode()
    pieces = stream(data[start : start + size] for start in range(0, len(data), size))
    return [json.loads(bytes(item)) for piece in pieces if isinstance(piece, Piece) for item in piece.items]


@given(ITEMS, LAYOUTS, st.integers(1, 300))
def test_an_array_gives_its_items_wherever_the_chunks_end(items, layout, size):
    assert read(json.dumps(items, **layout), size) == items


@given(ITEMS, VALUES, LAYOUTS, st.integers(1, 12))
def test_a_large_list_gives_its_items(items, other, layout, size):
    text = json.dumps({"apiVersion": "v1", "before": other, "items": items, "after": other}, **layout)
    assert read(text, size) == items


@given(
    st.lists(st.dictionaries(st.just("a"), VALUES), max_size=5),
    st.sampled_from(["", "\n", "\r\n---\n"]),
    st.integers(1, 99),
)
def test_values_in_a_row(values, gap, size):
    assert read(gap.join(map(json.dumps, values)), size) == values


@given(ITEMS, LAYOUTS, st.data())
def test_a_file_cut_anywhere_is_refused(items, layout, data):
    text = json.dumps({"items": items, "kind": "List"}, **layout)
    with pytest.raises(InputError, match="cut short"):
        read(text[: data.draw(st.integers(1, len(text) - 1))], data.draw(st.integers(1, 99)))


def test_a_window_of_items_is_split_in_one_step():
    text = json.dumps([{"kind": "Pod", "n": n} for n in range(1000)]).encode()
    assert max(len(piece.items) for piece in stream(iter([text])) if isinstance(piece, Piece)) == 998


@pytest.mark.parametrize("size", [3, 1000])
@pytest.mark.parametrize(
    "text", ['[{"a":1},]', '[{"a":1} {"a":2}]', '{"a":1,}', '{"a" 1}', '{"a":1} x', '[{"a":nope}]']
)
def test_malformed_json_is_refused(text, size):
    with pytest.raises(InputError, match="not valid JSON"):
        read(text, size)


def test_an_endless_value_is_refused_at_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "OBJECT_BYTES", 1 << 20)

    def endless():
        yield b'[{"a": "'
        while True:
            yield b"x" * 65536

    with pytest.raises(InputError, match="larger than the limit of 1 MiB"):
        list(stream(endless()))


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (b'{"a": 1}  {"b": 2}', ("trailing characters", "11")),
        (b'{"a": 1 "b": 2}', ("expected ',' or '}'", "8")),
        (b'{"a": "cut', None),
    ],
)
def test_msgspec_words_its_errors_as_the_reader_expects(text, fault):
    with pytest.raises(msgspec.DecodeError) as raised:
        msgspec.json.decode(text, type=msgspec.Raw)
    found = _FAULT.match(str(raised.value))
    assert (found and found.groups()) == fault
