"""Two replicas that are asked directly, so that no pod is evicted and neither can see one leave."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.controlplane import key_of, wait_for
from lab.controlplane.interceptors import Interceptors, evict
from lab.controlplane.relay import Relay
from tests.descheduling.plans import deployment
from tests.live.descheduler.rollouts import identities
from tests.live.interceptor.site import replicated
from trimtab.testing import node, workload

OWN = {"metadata": {"annotations": {"requested-by": "trimtab"}}}


def test_they_share_what_can_be_spared_and_heed_the_switch(plane, site):
    sets = [each for n in range(10) for each in workload(f"db{n}", ["old"] * 3, kind="StatefulSet")]
    plane.load([node("old"), *sets, *workload("many", ["old"] * 12), *deployment("web", ["old"])])
    with Interceptors(plane) as two, ThreadPoolExecutor(42) as pool:
        pods = [key_of(each) for each in plane.api.list("Pod", labels="app!=web")]
        answers = pool.map(lambda n: two.answer(n % 2, pods[n]), range(len(pods)))
        allowed = [pod[8:].partition("-")[0] for pod, answer in zip(pods, answers, strict=True) if answer["allowed"]]
        assert sorted(allowed) == [*(f"db{n}" for n in range(10)), *["many"] * 6]

        assert two.answer(0, "default/web-0", **OWN)["allowed"]
        assert two.answer(0, "default/web-0", deleteOptions={"preconditions": {"uid": "another"}})["allowed"]
        site.command("pause")
        assert [two.answer(n, "default/web-0")["status"]["code"] for n in (0, 1)] == [429, 429]
        wait_for(lambda: site.released() == ["web-0"])
        site.command("pause", "--interceptor")
        assert [two.answer(n, "default/web-0")["allowed"] for n in (0, 1)] == [True, True]
        wait_for(lambda: not site.released())
        assert "Resumed" in site.command("resume", "--interceptor")
        assert (two.answer(1, "default/web-0")["allowed"], "paused" in site.state()) == (False, True)

        plane.api.patch("ConfigMap", "kube-system/trimtab-descheduler", {"data": {"interceptor.json": "{"}})
        assert two.answer(0, "default/web-0", user="x" * 5000)["allowed"]
        assert plane.scrape(two.ports[0], "/readyz") is None
        assert 'trimtab_interceptor_evictions_total{evictor="user",outcome="error"} 1.0' in plane.scrape(two.ports[0])


@pytest.mark.long
def test_a_dry_run_only_records(plane, site):
    plane.load([node("old"), *deployment("web", ["old"]), *workload("db", ["old"] * 3, kind="StatefulSet")])
    with Interceptors(plane, "--dry-run", count=1) as one:
        before = identities(site)
        assert all(one.answer(0, f"default/{name}")["allowed"] for name in ("web-0", "db-0", "db-1"))
        sets = [("StatefulSet/db", "spared"), ("StatefulSet/db", "would_wait")]
        assert site.outcomes(3) == [("Deployment/web", "would_surge"), *sets]
        assert (identities(site), site.state()) == (before, {})


@pytest.mark.long
def test_everything_passes_while_a_watch_has_stalled(plane, site):
    plane.load([node("old"), *workload("db", ["old"] * 3, kind="StatefulSet")])
    with Relay(plane) as relay, Interceptors(plane, count=1, kubeconfigs=[relay.kubeconfig]) as one:
        assert [one.answer(0, f"default/db-{n}")["allowed"] for n in (0, 1)] == [True, False]
        relay.stalls = lambda request: "/api/v1/pods" in request
        wait_for(lambda: not plane.scrape(one.ports[0], "/readyz"), "it to notice")
        assert one.answer(0, "default/db-1")["allowed"]
        assert site.outcomes(2) == [("StatefulSet/db", "spared"), ("StatefulSet/db", "stale")]


@pytest.mark.long
def test_trimtabs_own_drain_is_left_alone_and_waits_for_its_claims(site):
    with site.open(2, more=[replicated("web", 3)]):
        site.cordon()
        site.kubelets.starts = lambda _: False
        held = site.pod_of("app00")
        assert evict(site.plane, held).status == 429
        wait_for(site.released)
        drain = site.plane.trimtab("drain", "old", "--yes", f"--kubeconfig={site.plane.kubeconfig}")
        drain.wait_for_log("app00", timeout=60)
        assert held[8:] in site.released()
        site.kubelets.starts = lambda _: True
        wait_for(lambda: not evict(site.plane, held))
        assert drain.wait() == 0, drain.log()
        site.wait_until_whole()
        assert (site.witness.dark, site.staying_on("old")) == (set(), [])
        assert site.outcomes(1) == [("Deployment/app00", "replaced")]
