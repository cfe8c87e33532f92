import pytest

from lab.conformance.case import Answer, Case
from lab.conformance.compare import Subject
from lab.conformance.coverage import Coverage
from lab.conformance.generate.cases import generate
from lab.conformance.reference import Reference
from lab.conformance.run import compare
from lab.conformance.shrink import fewest
from trimtab.scheduling.versions import Version
from trimtab.testing import node, pod

DEFAULT = Case([{"schedulerName": "default-scheduler"}], [], []).config


def test_generated_decisions_are_kube_schedulers(plane):
    coverage = Coverage()
    assert [str(each) for each in compare(generate(9, 120), Reference(plane), coverage)] == []
    assert coverage.outcomes["chose among several nodes"] > 0
    assert coverage.outcomes["preempted, choosing among several nodes"] > 0
    assert coverage.rejected["VolumeBinding"] > 0


def test_a_seed_gives_one_case():
    assert generate(3, 20) == generate(3, 20) != generate(4, 20)


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"feasible": {"a"}}, "the feasible nodes"),
        ({"scores": {"a": {"ImageLocality": 1}}}, "the score of ImageLocality on a"),
        ({"node": "b"}, "whether b is among the best"),
        ({"error": "broken"}, "after the error"),
    ],
)
def test_a_difference_in_a_placement_is_noticed(wrong, named):
    subject = Subject(DEFAULT, [node("a"), node("b", cpu=2)], Version())
    ours = subject.decide(pod("new", cpu=1))
    same = {"node": "a", "feasible": {"a", "b"}, "scores": {name: ours.scores(name) for name in "ab"}}
    assert subject.differences(ours, Answer(**same)) == []
    assert named in "".join(subject.differences(ours, Answer(**same | wrong)))


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"victims": {"a": {"default/x"}}}, "the victims on b"),
        ({"victims": {}}, "the preemption"),
        ({"node": "b"}, "the ranks of b and a"),
        ({"message": "0/2 nodes are available: 2 Too many pods."}, "the message"),
    ],
)
def test_a_difference_in_a_preemption_is_noticed(wrong, named):
    full = [node("a"), node("b"), pod("x", on="a", cpu=4), pod("y", on="b", cpu=4, priority=1)]
    subject = Subject(DEFAULT, full, Version())
    ours = subject.decide(pod("new", cpu=1, priority=9))
    same = {"node": "a", "message": ours.message, "victims": {"a": {"default/x"}, "b": {"default/y"}}}
    assert subject.differences(ours, Answer(**same)) == []
    assert named in "".join(subject.differences(ours, Answer(**same | wrong)))


def test_shrinking_keeps_only_what_is_needed():
    assert fewest(list(range(200)), lambda rest: {7, 90, 91} <= set(rest), attempts=100) == [7, 90, 91]
