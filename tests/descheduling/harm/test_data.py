import pytest

from tests.descheduling.plans import NOW, TAINTS, drain_check, one_round, plan, retiring
from trimtab.analysis.drain.policies import Chosen, Consent, Emptied, move_policy
from trimtab.descheduling.harm.data import SAFE_VOLUMES, left_host_paths
from trimtab.descheduling.options import PlanOptions
from trimtab.live.snapshot import redact
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, pod, workload

TOKEN = {"name": "token", "mountPath": "/token", "readOnly": True}
WRITTEN = {"name": "d", "mountPath": "/data"}
READ = WRITTEN | {"readOnly": True}


def mounting(*mounts, path="/srv/db", type=""):
    return {
        "containers": [{"name": "main", "volumeMounts": list(mounts)}],
        "volumes": [{"name": "d", "hostPath": {"path": path, "type": type}}],
    }


@pytest.mark.parametrize(
    ("fields", "left"),
    [
        (mounting(TOKEN, WRITTEN), ["/srv/db"]),
        (mounting(READ, WRITTEN), ["/srv/db"]),
        (mounting(READ) | {"initContainers": [{"name": "init", "volumeMounts": [WRITTEN]}]}, ["/srv/db"]),
        (mounting(WRITTEN, type="FileOrCreate"), ["/srv/db"]),
        (mounting(WRITTEN | {"subPath": "srv/db"}, path="/"), ["/srv/db"]),
        (mounting(TOKEN, READ), []),
        (mounting(TOKEN), []),
        (mounting(WRITTEN, type="Socket"), []),
        (mounting(WRITTEN, type="CharDevice"), []),
        (mounting(WRITTEN, type="BlockDevice"), []),
        (mounting(WRITTEN) | {"annotations": {SAFE_VOLUMES: "c, d"}}, []),
        # As older snapshots have it:
        (mounting(), ["/srv/db"]),
        (mounting({"name": "other", "bindMountOptions": ["noexec"]}), ["/srv/db"]),
        (mounting(path="/var/log"), []),
    ],
)
@pytest.mark.parametrize("saved", [dict, redact])
def test_a_host_path_is_data_if_it_may_be_written_to(fields, left, saved):
    assert left_host_paths(cluster(saved(pod("p", **fields))).pods["default/p"]) == left


@pytest.mark.parametrize(
    ("paths", "is_data"),
    [
        ("/ /tmp/ /dev/fuse //var/run/ /var/log/pods /etc/ssl /sys/fs/bpf /var/lib/kubelet/plugins /srv/a.sock", False),
        ("/data /var/lib/mysql /devdata /var/logbook /tmp/db /usr/local/db /run/media/disk /etc/../srv", True),
    ],
)
def test_system_paths_are_not_data(paths, is_data):
    for path in paths.split():
        assert bool(left_host_paths(cluster(pod("p", **mounting(WRITTEN, path=path))).pods["default/p"])) is is_data


def test_replicas_share_their_containers_whatever_their_mounts_are_called():
    state = cluster([pod(name, **mounting(WRITTEN, TOKEN | {"name": name})) for name in "pq"])
    first, second = state.pods.values()
    assert first.containers is second.containers and first.volumes is second.volumes


@pytest.mark.parametrize("annotations", [{}, {"descheduler.alpha.kubernetes.io/evict": "true"}])
@pytest.mark.parametrize("agreed", [False, True])
def test_a_drain_or_a_move_leaves_data_behind_only_with_the_flag(annotations, agreed):
    state = cluster(node("a"), node("b"), workload("db", ["a", "b"], annotations=annotations, **mounting(WRITTEN)))
    consent, chosen = Consent(delete_emptydir_data=agreed), Chosen("default/db-0", state.pods["default/db-0"].uid, "b")
    assert drain_check(state, Emptied(("a",)), consent, Engine(), NOW, PlanOptions()).safe is agreed
    made = one_round(state, move_policy(chosen, consent), Engine(), NOW, PlanOptions(steer=True))
    why = "it would leave behind its data in the hostPath /srv/db (see --delete-emptydir-data)"
    assert (len(made.moves), [skip.detail for skip in made.skipped]) == ((1, []) if agreed else (0, [why]))


def test_the_risks_name_the_pods_that_lose_data():
    state = cluster(
        retiring("a"),
        node("b"),
        workload("db", ["a", "b"], **mounting(WRITTEN)),
        workload("reader", ["a", "b"], **mounting(READ)),
        [workload(each, ["a", "b"], volumes=[{"name": each, "emptyDir": {}}]) for each in ("up", "tmp", "istio-data")],
    )
    made = plan(state, TAINTS | {"DefaultEvictor": {"evictLocalStoragePods": True, "scratchVolumes": ["tmp"]}})
    (risk,) = made.risks
    assert (len(made.moves), risk.kind, risk.pods) == (5, "data", ["default/db-0", "default/up-0"])


def test_the_document_names_the_pods_whose_work_is_lost():
    state = cluster(retiring("a"), node("b"), workload("web", ["a", "b"]), workload("sum", ["a", "b"], kind="Job"))
    document = plan(state, TAINTS, move_jobs=True).to_document()
    assert document["totals"] == {"moves": 2, "workloads": 2, "rounds": 1, "outages": 0, "staying": 0}
    assert [(risk["kind"], risk["pods"]) for risk in document["risks"]] == [("work", ["default/sum-0"])]
