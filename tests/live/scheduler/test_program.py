import collections
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.live import unreadable
from tests.live.scheduler.rig import pod, profile
from trimtab.testing import node

QUICK_LEASE = {"leaseDuration": "5s", "renewDeadline": "4s", "retryPeriod": "500ms"}


def test_two_profiles_and_kube_scheduler_share_a_cluster(rig):
    rig.add(node("busy"), node("idle"), pod("resident", on="busy", cpu=2, memory="8Gi"))
    most = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}
    rig.start(elect=True, profiles=[profile("spread"), profile("pack") | {"pluginConfig": [most]}])
    rig.plane.start_scheduler({"leaderElection": {"leaderElect": True}})
    names = ("spread", "pack", "default-scheduler")
    rig.add(pod("nobodys", schedulerName="absent"))
    rig.add(*(pod(name, schedulerName=name, cpu="100m", memory="400Mi") for name in names))
    rig.add(*(pod(f"big-{name}", schedulerName=name, cpu=64) for name in names))

    assert [rig.bound(name) for name in names] == ["idle", "busy", "idle"]
    for name in names:
        event = rig.event(name, "Scheduled")
        assert event["reportingComponent"] == name
        assert event["message"] == f"Successfully assigned default/{name} to {rig.node_of(name)}"
    ours, theirs = rig.pending("big-spread"), rig.pending("big-default-scheduler")
    assert (ours["reason"], ours["message"]) == (theirs["reason"], theirs["message"])
    assert rig.event("big-spread", "FailedScheduling")["message"] == ours["message"]
    assert not rig.node_of("nobodys") and not rig.condition("nobodys")
    leases = {lease["metadata"]["name"] for lease in rig.api.list("Lease", "kube-system")}
    assert leases >= {"kube-scheduler", "trimtab-spread"}

    rig.pending("big-pack")
    assert rig.metric("scheduler_schedule_attempts_total", profile="pack", result="scheduled") == 1
    assert (
        rig.metric("scheduler_pending_pods", queue="unschedulable")
        + rig.metric("scheduler_pending_pods", queue="backoff")
        == 2
    )
    assert rig.metric("scheduler_scheduling_algorithm_duration_seconds_count") >= 4
    assert rig.metric("scheduler_scheduling_attempt_duration_seconds_count", result="scheduled") == 2
    assert rig.metric("leader_election_master_status") == 1
    assert rig.plane.scrape(rig.port, "/healthz") == rig.plane.scrape(rig.port, "/readyz") == "ok"
    assert rig.process.stop() == 0
    assert not rig.api.get("Lease", "kube-system/trimtab-spread")["spec"].get("holderIdentity")


def test_waiting_pods_are_woken_by_what_they_wait_for(rig):
    friend = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "friend"}}}
    rig.add(
        node("a", cpu=1),
        node("tainted", cpu="100m", taints=["x=y:NoSchedule"], labels={"special": "yes"}),
        pod("resident", on="a", cpu=1),
        pod("gated", schedulingGates=[{"name": "example.com/wait"}]),
        pod("room", cpu=1),
        pod("label", nodeSelector={"disk": "ssd"}),
        pod("toleration", nodeSelector={"special": "yes"}),
        pod("affinity", affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [friend]}}),
        pod("node", cpu=8),
    )
    rig.start()
    for name in ("room", "label", "toleration", "affinity", "node"):
        rig.pending(name, "0/2 nodes are available")
    assert rig.metric("scheduler_pending_pods", queue="gated") == 1
    assert rig.metric("scheduler_schedule_attempts_total") == 5

    rig.api.patch("Pod", "default/gated", {"spec": {"schedulingGates": None}})
    rig.api.patch(
        "Pod",
        "default/toleration",
        {
            "spec": {
                "tolerations": [
                    *rig.pod("toleration")["spec"].get("tolerations", ()),
                    {"key": "x", "operator": "Exists"},
                ]
            }
        },
    )
    rig.api.delete("Pod", "default/resident")
    rig.api.patch("Node", "a", {"metadata": {"labels": {"disk": "ssd"}}})
    rig.add(pod("friend", labels={"app": "friend"}))
    assert [rig.bound(name) for name in ("gated", "room", "label", "affinity", "toleration")] == [*"aaaa", "tainted"]
    rig.add(node("large", cpu=8))
    assert rig.bound("node") == "large"
    assert rig.condition("node")["status"] == "True"


def test_failover_in_a_burst_binds_every_pod_and_overfills_no_node(rig):
    """The pods fill the nodes exactly, so one pod that the new leader did not count would overfill a node."""
    rig.add(*(node(f"n{index}", cpu=5) for index in range(20)))
    leader = rig.start(elect=True, leaderElection=QUICK_LEASE, clientConnection={"qps": 150, "burst": 50})
    leader.wait_for_log("Scheduling")
    standby = rig.start(elect=True, leaderElection=QUICK_LEASE, clientConnection={"qps": -1})
    standby.wait_for_log("Standing by")
    gate = [{"name": "example.com/later"}]
    rig.add(*(pod(f"early-{index}", cpu="100m") for index in range(100)), pod("gated", schedulingGates=gate))
    leader.wait_until(lambda: rig.node_of("early-99"), "the first pods to be bound")

    def create(index):
        rig.api.create(pod(f"late-{index}", cpu="100m"))
        if index == 300:
            leader.send(signal.SIGKILL)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, range(900)))

    rig.until(lambda: rig.metric("scheduler_schedule_attempts_total", result="scheduled") > 0, "the standby to lead")
    rig.until(lambda: len(rig.api.list("Pod", fields="spec.nodeName=")) == 1, "every pod to be bound")
    seats = collections.Counter(each["spec"].get("nodeName") for each in rig.api.list("Pod"))
    assert seats == {None: 1, **{f"n{index}": 50 for index in range(20)}}
    rig.until(lambda: not rig.metric("trimtab_scheduler_bindings_in_flight"), "the last answers")
    taken_over = rig.metric("scheduler_schedule_attempts_total", result="scheduled")
    assert 590 <= taken_over <= 900
    rig.until(lambda: len(rig.api.list("Event", fields="reason=Scheduled")) >= taken_over, "an Event for each")
    assert rig.metric("trimtab_scheduler_events_dropped") == 0


def test_a_leader_that_lost_the_lease_stands_by_and_can_lead_again(rig):
    rig.add(node("a", cpu=1), pod("first", cpu=1))
    rig.add(pod("second", cpu=1))
    process = rig.start(elect=True, leaderElection=QUICK_LEASE)
    rig.bound("first")
    rig.pending("second")
    rig.api.patch("Lease", "kube-system/trimtab", {"spec": {"holderIdentity": "another", "leaseDurationSeconds": 600}})
    process.wait_for_log("Lost the Lease")
    rig.api.delete("Pod", "default/first")
    process.wait_for_log("Standing by")
    assert not rig.node_of("second")
    assert rig.metric("scheduler_pending_pods") == 0
    rig.api.patch("Lease", "kube-system/trimtab", {"spec": {"holderIdentity": ""}})
    assert rig.bound("second") == "a"


def test_pods_that_it_cannot_read_or_serve_get_an_event_and_are_never_bound(rig):
    claims = [{"name": "gpu", "resourceClaimName": "gpu"}]
    odd = {"unreadable": "yes"}
    rig.add(node("a"), pod("devices", resourceClaims=claims), pod("early", labels=odd))
    rig.start(
        f"--plugin={unreadable.__file__}", profiles=[profile(multiPoint={"disabled": [{"name": "DynamicResources"}]})]
    )
    assert "resource claims are not supported" in rig.event("devices", "FailedScheduling")["message"]
    rig.add(pod("late", labels=odd), pod("theirs", labels=odd, schedulerName="other"), pod("fine"))
    for name in ("early", "late"):
        assert "trimtab cannot read this pod" in rig.event(name, "FailedScheduling")["message"]
        assert rig.pending(name, "not to be read")["reason"] == "SchedulerError"
    assert rig.bound("fine") == "a"
    assert not any(map(rig.node_of, ("devices", "early", "late")))
    assert not rig.events("theirs", "FailedScheduling")


# The test's API server is too old to keep a gang's field, so the reader is told to find it under another name.
READS_A_GANG = """
import runpy, msgspec
from trimtab.objects.podspec import reader
class Spec(reader._Spec, frozen=True):
    scheduling_group: reader.Wire | None = msgspec.field(default=None, name="dnsConfig")
class WirePod(reader.WirePod, frozen=True):
    spec: Spec | None = None
reader.WirePod = WirePod
runpy.run_module("trimtab", run_name="__main__")
"""


def test_a_member_of_a_gang_is_told_why_it_is_not_bound(rig, monkeypatch):
    monkeypatch.setattr(
        rig.plane, "trimtab", lambda *flags: rig.plane.run([sys.executable, "-c", READS_A_GANG, *flags])
    )
    rig.add(node("a"), pod("member", dnsConfig={"searches": ["example"]}), pod("alone"))
    rig.start()
    assert "does not bind this pod, because it belongs to a gang" in rig.event("member", "FailedScheduling")["message"]
    assert rig.pending("member", "spec.schedulingGroup")["reason"] == "Unschedulable"
    assert rig.bound("alone") == "a"
    assert not rig.node_of("member")


def test_missing_rights_are_named(rig):
    process = rig.start(kubeconfig=rig.plane.kubeconfig_for("default/nobody"))
    assert process.wait() == 1
    assert "list pods" in process.log() and "system:kube-scheduler" in process.log()
    assert "Traceback" not in process.log()
