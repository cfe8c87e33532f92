import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trimtab.errors import InputError
from trimtab.formats import limits, yaml
from trimtab.formats.located import line_of

TRICKY = st.sampled_from(["y", "No", "~", "", "0644", "1e3", "12:30", "=", "0x1F", "1_000", "null", "a: b", "#", "<<"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.just(0.25) | TRICKY | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(TRICKY | st.text("ab é", max_size=5), inner, max_size=4)
    ),
)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("y", True),
        ("OFF", False),
        ("yEs", "yEs"),
        ("'y'", "y"),
        ("!!str 5", "5"),
        ("!!int '5'", 5),
        ("~", None),
        ("", None),
        ("0644", 420),
        ("0o17", 15),
        ("09", 9),
        ("0x1F", 31),
        ("-0b11", -3),
        ("1_000", 1000),
        ("1e3", 1000),
        ("20.0", 20),
        (".5", 0.5),
        ("._5", "._5"),
        ("12:30", "12:30"),
        ("=", "="),
        ("1234e567", "1234e567"),
        ("2026-01-01", "2026-01-01"),
        ("1.2.3", "1.2.3"),
        ("100m", "100m"),
        ("|\n  5\n", "5\n"),
    ],
)
def test_scalars_mean_what_they_mean_to_kubernetes(text, value):
    (document,) = yaml.parse(f"key: {text}")
    assert (document["key"], type(document["key"])) == (value, type(value))


def test_keys_become_text():
    assert yaml.parse("1: a\non: b") == [{"1": "a", "true": "b"}]


def test_empty_documents_are_left_out():
    assert yaml.parse("---\n# nothing\n---\na: 1\n...\n---\nb: 2\n---\n") == [{"a": 1}, {"b": 2}]


def test_own_keys_win_over_merged_ones_and_earlier_sources_over_later():
    (document,) = yaml.parse("a: &a {p: 1, q: 1}\nb: &b {q: 2, r: 2}\nc: {p: 3, <<: [*a, *b]}")
    assert document["c"] == {"p": 3, "q": 1, "r": 2}


def test_located_values_know_their_lines():
    (document,) = yaml.parse_located("# note\na:\n  - one\n  - b: 1\n    c: 2\n", first_line=11)
    assert [line_of(document, path) for path in [("a",), ("a", 0), ("a", 1, "c"), ("a", 1, "absent")]] == [
        12,
        13,
        15,
        14,
    ]


BOMB = "a0: &a0 [lol]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
CHAIN = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 200))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\na: 2", "line 2: the key 'a' is given twice"),
        ("a:\n\tb: 1", "line 2: .*spaces, not tabs"),
        ("a:\n  b: 1\n c: 2", "line 3: .*indentation"),
        ("a: 'open", "quote is left open"),
        ("- name: *\n", r"write \* in quotes"),
        ("a: *b", "no finished anchor"),
        ("a: &a [*a]", "no finished anchor"),
        ("<<: 1", "takes a mapping"),
        (b"a: caf\xe9\n", "not UTF-8"),
        pytest.param("[" * 100_000, "nested deeper", id="deep"),
        pytest.param(CHAIN, "nested deeper", id="deep through aliases"),
        pytest.param(BOMB, "aliases expand one object", id="billion laughs"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(InputError, match=message):
        yaml.parse(text)


def test_many_modest_aliases_cannot_add_up_to_a_bomb(monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1000)
    text = f"- &a {{kind: {'x' * 5000}}}\n" + "- *a\n" * 1000
    with pytest.raises(InputError, match="aliases expand the file"):
        list(yaml.stream(iter([text.encode()])))


@given(VALUES)
def test_reads_back_what_it_writes(value):
    text = yaml.dump([{"key": value}])
    assert yaml.parse(text) == yaml.parse_located(text) == [{"key": value}]


@given(st.lists(VALUES, max_size=4))
def test_streamed_items_are_the_parsed_ones(items):
    text = yaml.dump([{"items": items, "kind": "List"}]).encode()
    pieces = yaml.stream(text[start : start + 7] for start in range(0, len(text), 7))
    assert [json.loads(item) for piece in pieces for item in piece.items] == items


@given(
    st.lists(st.sampled_from([*"[]{},\n\t'\"|>#?", "a", ": ", "- ", "  ", "&a ", "*a", "<<", "!!int ", "---", "items"]))
)
def test_any_text_is_read_or_an_input_error(tokens):
    text = "".join(tokens)
    for read in (yaml.parse, yaml.parse_located, lambda text: list(yaml.stream(iter([text.encode()])))):
        with suppress(InputError):
            assert isinstance(read(text), list)


def test_a_mapping_may_merge_twice():
    text = "a: &a {p: 1, q: 1}\nb: &b {q: 2}\nc:\n  <<: *a\n  <<: *b\n  '<<': text"
    assert yaml.parse(text)[0]["c"] == yaml.parse_located(text)[0]["c"] == {"p": 1, "q": 2, "<<": "text"}
