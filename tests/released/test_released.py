"""Whatever a release offered is still offered. A failure here is a broken promise: mend the code, never the record."""

from pathlib import Path

import pytest

from lab.chart.helm import CHART, Helm
from lab.released import chart, commands, library, plugins, served, stored
from lab.released.facts import shape

RECORDS = sorted(file.parent for file in Path(__file__).parent.glob("*/flags.txt"))


@pytest.fixture(params=RECORDS, ids=lambda folder: folder.name)
def record(request):
    return request.param


def assert_kept(record, survey, *more):
    promised = (record / f"{survey.__name__}.txt").read_text().splitlines()
    lost = sorted(set(promised) - set(survey(record, *more)))
    assert promised
    assert not lost, "\n".join([f"{record.name} offered this:", *lost])


@pytest.mark.parametrize(
    "survey", [commands.flags, commands.documents, library.library, plugins.plugins, served.routes, stored.files]
)
def test_offline(record, survey):
    assert_kept(record, survey)


@pytest.mark.parametrize("survey", [served.programs, stored.backoff])
def test_live(record, survey, plane):
    assert_kept(record, survey, plane)


def test_chart(record, program):
    assert_kept(record, chart.chart, Helm(program("helm")), CHART)


def test_an_added_key_passes_and_a_lost_or_retyped_one_does_not():
    released = set(shape("plan", {"moves": [{"to": "a"}]}))
    assert RECORDS
    assert released <= set(shape("plan", {"moves": [{"to": "b", "method": "evict"}], "later": []}))
    assert not released <= set(shape("plan", {"moves": [{"node": "a"}]}))
    assert not released <= set(shape("plan", {"moves": [{"to": ["a"]}]}))
