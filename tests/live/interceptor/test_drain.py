"""Stock `kubectl drain`, with two replicas behind one address."""

import json

import pytest

from lab.controlplane import is_ready, wait_for
from lab.controlplane.interceptors import review
from tests.live.descheduler.rollouts import identities
from tests.live.interceptor.site import replicated, stateful_set


def generations(site):
    return {each["metadata"]["name"]: each["metadata"]["generation"] for each in site.api.list("Deployment")}


def test_a_drain_takes_no_service_down(site):
    with site.open(12, budgets=3, more=[replicated("web", 3), stateful_set("db", 3)]) as interceptors:
        before, pods = generations(site), identities(site)
        assert site.drain("--dry-run=server", "--timeout=1s").wait() == 1  # the budgets refuse, as ever
        assert (identities(site), site.state(), site.record()) == (pods, {}, [])

        site.kubelets.ready_after = 1
        drain = site.drain()
        assert drain.wait() == 0, drain.log()
        site.wait_until_whole()
        assert (site.witness.dark, site.witness.fewest["db"], site.witness.fewest["web"]) == (set(), 2, 2)
        assert (site.staying_on("old"), generations(site)) == ([], before)
        assert "denied the request: waiting for its replacement to be Available" in drain.log()

        outcomes = site.outcomes(18)
        assert outcomes[:12] == [(f"Deployment/app{n:02}", "replaced") for n in range(12)]
        assert outcomes[15:] == [("StatefulSet/db", "spared")] * 3
        lone = next(each for each in site.record() if each["about"] == "Deployment/app00")
        assert (lone["evictor"], lone["from"], lone["pod-uid"]) == ("admin", "old", pods[lone["pod"][8:]][0])
        assert int(lone["seconds"]) >= 1
        assert site.state().keys() == {"interceptor.json"}

        for body in (b"", b"[]", b'{"request": {"uid": 7}}', b"[" * 100_000, b" " * (2 << 20), review("no/such")):
            assert json.loads(interceptors.ask(0, body))["response"]["allowed"]


@pytest.mark.long
def test_an_interrupted_drain_can_be_run_again(site):
    with site.open(3, budgets=1):
        site.kubelets.starts = lambda _: False
        first = site.drain()
        wait_for(lambda: len(site.released()) == 3)
        first.kill()
        site.kubelets.starts = lambda _: True
        again = site.drain()
        assert again.wait() == 0, again.log()
        site.wait_until_whole()
        assert (site.witness.dark, site.staying_on("old")) == (set(), [])


@pytest.mark.long
def test_without_a_replacement_the_budget_decides_after_the_timeout(site):
    with site.open(2, "--recovery-timeout=8s", budgets=1):
        guarded, site.kubelets.starts = site.pod_of("app00"), lambda _: False
        drain = site.drain()
        assert site.outcomes(2) == [("Deployment/app00", "timed_out"), ("Deployment/app01", "timed_out")]
        drain.wait_for_log("disruption budget", count=2)
        assert all(int(each["seconds"]) >= 8 and each["type"] == "Warning" for each in site.record())
        assert (site.witness.dark, site.released(), len(site.record())) == ({"app01"}, [], 2)
        assert [is_ready(each) for each in site.api.list("Pod", labels="app=app00")] == [True]
        assert site.pod_of("app00") == guarded
        assert site.ledger()["backoff"]["workloads"].keys() == {"default/Deployment/app00", "default/Deployment/app01"}
        assert site.state().keys() == {"interceptor.json"}  # the descheduler's brake knows of no failure
