"""Whatever becomes of the interceptor or the evictor, no pod stays released or doubled."""

import itertools
import signal
from contextlib import ExitStack

import pytest

from lab.controlplane import wait_for
from lab.controlplane.relay import Relay
from tests.live.descheduler.rollouts import identities, live_pods

pytestmark = [pytest.mark.long, pytest.mark.timeout(600)]


@pytest.fixture
def relays(plane):
    with ExitStack() as stack:
        yield [stack.enter_context(Relay(plane)) for _ in range(2)]


def kill_at(number, kind, relays, interceptors):
    """Kills the replica that is about to make that write. Gives a list that it is then put in."""
    numbers, killed = itertools.count(1), []

    def watch(replica):
        def before(request):
            if request.startswith("PATCH") and f"/{kind}/" in request and next(numbers) == number:
                killed.append(replica)
                replica.kill()
                raise OSError

        return before

    for relay, replica in zip(relays, interceptors.replicas, strict=True):
        relay.before = watch(replica)
    return killed


def revive(killed, interceptors):
    (replica,) = killed
    replica.start()
    interceptors.wait_until_ready()


def in_mid_surge(site, count):
    site.kubelets.starts = lambda _: False
    drain = site.drain()
    wait_for(lambda: len(live_pods(site)) == 2 * count, "the replacements")
    return drain


def test_the_other_replica_goes_on_after_a_kill_at_each_write(site, relays):
    """A surge is stored, the pod released and unmarked, and its eviction stored."""
    writes = [(2, "configmaps"), (1, "pods"), (2, "pods"), (2, "configmaps")]  # at first, the ConfigMap is made
    with site.open(1, kubeconfigs=[each.kubeconfig for each in relays]) as interceptors:
        for (number, kind), name in zip(writes, itertools.cycle(["old", "new"])):
            killed, drain = kill_at(number, kind, relays, interceptors), site.drain(node=name)
            assert drain.wait() == 0, drain.log()
            site.wait_until_whole()
            assert (site.witness.dark, site.staying_on(name)) == (set(), [])
            site.cordon(name, False)
            revive(killed, interceptors)


def test_a_pod_is_given_back_if_its_evictor_never_returns_whoever_dies_meanwhile(site, relays):
    """After the release come the unmarking, the replacement's mark and the give-back."""
    with site.open(1, "--recovery-timeout=10s", kubeconfigs=[each.kubeconfig for each in relays]) as interceptors:
        before = identities(site)
        for number in (2, 3):
            in_mid_surge(site, 1).kill()
            killed = kill_at(number, "pods", relays, interceptors)
            site.kubelets.starts = lambda _: True
            wait_for(lambda: killed, "the kill")  # noqa: B023
            site.wait_until_whole()
            assert (identities(site), site.witness.dark) == (before, set())
            revive(killed, interceptors)
        assert site.ledger()["backoff"]["workloads"] == {}


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "hanging"])
def test_a_drain_ends_without_the_webhook(site, fate):
    with site.open(2, budgets=1) as interceptors:
        drain = in_mid_surge(site, 2)
        for replica in interceptors.replicas:
            replica.send(fate)
        site.kubelets.starts = lambda _: True
        assert drain.wait() == 0, drain.log()
        site.wait_until_whole()
        assert site.staying_on("old") == []


def test_a_replica_that_is_stopped_protects_until_its_service_has_dropped_it(site):
    with site.open(1, count=1) as one:
        site.kubelets.starts = lambda _: False
        one.replicas[0].send(signal.SIGTERM)
        wait_for(lambda: not site.plane.scrape(one.ports[0], "/readyz"), "it to be unready")
        assert not one.answer(0, site.pod_of("app00"))["allowed"]
        assert one.replicas[0].wait() == 0


@pytest.mark.parametrize("heir", ["a restart", "cleanup"])
def test_what_dead_replicas_released_is_given_back(site, heir):
    with site.open(2, f"--recovery-timeout={'5m' if heir == 'cleanup' else '10s'}") as interceptors:
        before = identities(site)
        in_mid_surge(site, 2).kill()
        for replica in interceptors.replicas:
            replica.kill()
        if heir == "cleanup":
            site.command("cleanup")
        else:
            interceptors.replicas[0].start()
        site.wait_until_whole()
        assert (identities(site), site.witness.dark) == (before, set())


def test_a_released_pod_whose_replica_set_is_gone_is_collected(site):
    with site.open(1, "--recovery-timeout=15s"):
        in_mid_surge(site, 1).kill()
        site.kubelets.starts = lambda _: True
        rollout = {"revisionHistoryLimit": 0, "template": {"metadata": {"labels": {"version": "2"}}}}
        site.api.patch("Deployment", "default/app00", {"spec": rollout})
        wait_for(lambda: ["version" in each["metadata"]["labels"] for each in site.api.list("ReplicaSet")] == [True])
        site.wait_until_whole()
        assert (site.witness.dark, site.staying_on("old")) == (set(), [])
