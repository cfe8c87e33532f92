"""What the rest of trimtab makes of a released pod."""

from datetime import timedelta

from tests.descheduling.plans import NOW, TAINTS, commands, deployment, retiring
from trimtab.descheduling.cycle.review import protection
from trimtab.descheduling.eligibility.marks import asks_to_stay
from trimtab.descheduling.harm.availability import outage_of
from trimtab.descheduling.measures.disorder import drift_on
from trimtab.descheduling.methods.surge import released
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.planner.validator import Validator
from trimtab.descheduling.release import AUTOSCALER_MARKS, DO_NOT_DISRUPT, SAFE_TO_EVICT, Release, own_annotations
from trimtab.descheduling.workloads import RELEASED, Return, return_of
from trimtab.live.moves.ways.surplus import replacement_among
from trimtab.objects.meta import FrozenMap
from trimtab.scheduling.engine import Engine
from trimtab.sentinel.workloads import workloads_of
from trimtab.testing import cluster, node

OLD = "default/web-0"


def web(*on):
    return cluster(retiring("a"), node("b"), deployment("web", list(on)))


def note(**fields):
    return Release("abc", "web", "web", "deployment-web", "us", NOW, **fields)


def release(state, key=OLD, before=None, since=()):
    ours = {RELEASED: str(note(before=dict.fromkeys(AUTOSCALER_MARKS) | (before or {}))), **AUTOSCALER_MARKS}
    state.put(released(state.pods[key], state).changed(annotations=FrozenMap(ours | dict(since))))
    return state.pods[key]


def test_our_marks_protect_it_from_nothing_of_ours_and_its_own_still_do():
    def stays(**marks):
        state = web("a", "b")
        (command,) = commands(state, TAINTS, surge=True)
        old = release(state, **marks)
        refusal = protection(command, old, Validator(state, Engine(), NOW, PlanOptions()))
        assert bool(refusal) is bool(asks_to_stay(old, state, NOW))
        return bool(refusal)

    assert not stays() and not stays(before={SAFE_TO_EVICT: "true"})
    assert stays(before={DO_NOT_DISRUPT: "true"}) and stays(since={SAFE_TO_EVICT: "on-completion"})


def test_a_mark_that_was_changed_since_is_not_restored():
    old = release(web("a"), before={SAFE_TO_EVICT: "true"}, since={DO_NOT_DISRUPT: "5m"})
    assert own_annotations(old) == {SAFE_TO_EVICT: "true", DO_NOT_DISRUPT: "5m"}


def test_nothing_replaces_it_and_losing_it_is_an_outage_only_with_no_other_pod():
    alone, replaced = web("a"), web("a", "b")
    assert return_of(release(alone), alone) is Return.NEVER
    assert outage_of(alone.pods[OLD], alone).subject == "default/Deployment/web"
    assert outage_of(release(replaced), replaced) is None


def test_released_pods_make_no_workload_of_their_own():
    state = web("a", "a")
    release(state), release(state, "default/web-1")
    assert drift_on(state.nodes["a"], state)[1] == 0
    state.remove("ReplicaSet", "default/web")
    assert workloads_of(state) == {}


def test_the_replacement_is_the_one_that_was_followed_or_else_the_first_after_the_release():
    pods = list(web("a", "a", "a", "a").pods.values())
    elder, peer, first, second = (
        pod.changed(created=NOW + timedelta(seconds=at)) for pod, at in zip(pods, (-1, 0, 0, 1), strict=True)
    )
    pods, told = [second, first, peer, elder], note(newest=NOW, newest_uids=(peer.uid,))
    assert replacement_among(pods, told) == first
    assert replacement_among(pods, told, second.uid) == second
    assert replacement_among([elder, peer], told) is None
    assert replacement_among(pods, note()) == second
