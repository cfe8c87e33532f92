import gzip
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from tests.sentinel.scrapes import TRUTH, exposition, read, real
from trimtab.sentinel.sources.exposition import ExpositionReader
from trimtab.sentinel.sources.metrics import read_file
from trimtab.sentinel.sources.samples import SourceError

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


@pytest.mark.parametrize("name", TRUTH)
def test_real_scrapes_give_the_true_counts(name):
    found, truth = read(real(name)), TRUTH[name]
    for counts, result in (
        (found.counts.evicted, "success"),
        (found.counts.errors, "error"),
        (found.counts.refusals, "limit"),
    ):
        assert counts == {strategy: n[result] for strategy, n in truth["by_strategy"].items() if result in n}
    assert (found.cycles or 0) == truth["cycles"]
    assert found.started.timestamp() == truth["process_start_time_seconds"]
    assert found.working == bool(truth["cycles"])


OLD_CYCLES = "descheduler_descheduler_loop_duration_seconds_count 3\n"
NEW_CYCLES = "descheduler_loop_duration_seconds_count 3\n"
PER = "maximum number of evicted pods per"


@pytest.mark.parametrize(
    ("names", "labels", "refusal", "cycle_lines", "cycles"),
    [
        pytest.param([""], "", "maximum number reached", "", None, id="0.21"),
        pytest.param([""], ',node="n"', "maximum number of pods per node reached", "", None, id="0.23"),
        pytest.param([""], ',node="n"', "maximum number of pods per namespace reached", OLD_CYCLES, 3, id="0.27"),
        pytest.param(
            [""], ',node="n",profile="p"', "maximum number of pods per node reached", OLD_CYCLES, 3, id="0.30"
        ),
        pytest.param([""], ',node="n",profile="p"', f"{PER} a descheduling cycle reached", OLD_CYCLES, 3, id="0.31"),
        pytest.param(
            ["", "_total"], ',node="n",profile="p"', f"{PER} node reached", OLD_CYCLES + NEW_CYCLES, 3, id="0.34"
        ),
    ],
)
def test_each_version_has_its_own_names(names, labels, refusal, cycle_lines, cycles):
    lines = [
        f'descheduler_pods_evicted{name}{{namespace="shop",result="{result}",strategy="S"{labels}}} {count}\n'
        for name in names
        for result, count in (("success", 7), ("error", 2), (refusal, 4))
    ]
    found = read("".join(lines) + cycle_lines)
    assert (found.counts.evicted, found.counts.errors, found.counts.refusals) == ({"S": 7}, {"S": 2}, {"S": 4})
    assert found.cycles == cycles


def test_background_evictions_dry_runs_and_unknown_results_are_not_evictions():
    results = ("background", "success", "dry_run", "novel")
    counts = read("".join(f'descheduler_pods_evicted_total{{result="{r}",strategy="S"}} 2\n' for r in results)).counts
    assert (counts.evicted, counts.dry_runs, counts.unrecognised) == ({"S": 2}, {"S": 2}, {"novel": 2})
    assert not counts.errors and not counts.refusals


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "no descheduler metrics"),
        (b"go_goroutines 5\nprocess_start_time_seconds 1\n", "no descheduler metrics"),
        (b"<!DOCTYPE html><html>Sign in</html>", "HTML"),
        (b'{"status": "ok"}\n', "not a metric"),
        (b"x" * 70_000, "longer than"),
        (exposition(91, 1)[:-4], "cut short"),
        (exposition(91, 1) * 2, "appears twice"),
        (exposition("NaN", 1), "cannot be NaN"),
        (exposition("-1", 1), "cannot be -1"),
        (exposition("1e999", 1), "cannot be 1e999"),
        (exposition("1.2.3", 1), "cannot be 1.2.3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_whole_scrape_is_refused(body, cause):
    with pytest.raises(SourceError, match=cause):
        read(body)


def test_a_real_scrape_cut_anywhere_is_refused_or_still_right():
    whole = real("11")
    line_ends = [index + 1 for index, byte in enumerate(whole) if byte == 10]
    for length in [*line_ends[::23], *range(1, len(whole), 4999)]:
        with suppress(SourceError):
            assert read(whole[:length], edited=True) == read(whole)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.rstrip().encode(),
        lambda text: (text + "# EOF").encode(),
        lambda text: gzip.compress(text.encode()),
    ],
    ids=["BOM", "PowerShell", "no last newline", "OpenMetrics", "gzip"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, save):
    file = tmp_path / "my scrape"
    file.write_bytes(save(real("02").decode()))
    assert read_file(str(file)) == read(real("02"), str(file))
    assert read_file(file.as_uri()).counts == read(real("02")).counts


def test_a_cut_gzip_file_is_refused(tmp_path):
    (tmp_path / "f").write_bytes(gzip.compress(real("02"))[:-20])
    with pytest.raises(SourceError, match="cannot read"):
        read_file(str(tmp_path / "f"))


label = st.text(st.sampled_from('ab\\"\n{},=# \r\té\u2028'), min_size=1, max_size=8)


@seeded
@given(st.dictionaries(st.tuples(label, label), st.integers(1, 10**9), min_size=1, max_size=6), st.integers(1, 50))
def test_whatever_the_official_client_writes_is_read_back_in_pieces_of_any_size(series, size):
    registry, expected = CollectorRegistry(), Counter()
    gauge = Gauge("descheduler_pods_evicted", "", ["node", "result", "strategy"], registry=registry)
    for (node, strategy), count in series.items():
        gauge.labels(node, "success", strategy).set(count)
        expected[strategy] += count
    body, reader = generate_latest(registry), ExpositionReader()
    for start in range(0, len(body), size):
        reader.feed(body[start : start + size])
    assert reader.finish("a").counts.evicted == expected


damage = st.binary(max_size=4) | st.sampled_from([b'"', b"\\", b"{", b"}", b",", b"\n", b"e99", b"-", b"\xff\xfe"])


@settings(seeded, max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 240), st.integers(0, 9), damage), max_size=4), st.booleans())
def test_a_damaged_scrape_gives_counts_or_a_source_error(edits, edited):
    body = bytearray(exposition(12, 3))
    for position, length, replacement in edits:
        body[position : position + length] = replacement
    with suppress(SourceError):
        assert all(isinstance(n, int) and n > 0 for n in read(bytes(body), edited=edited).counts.evicted.values())
