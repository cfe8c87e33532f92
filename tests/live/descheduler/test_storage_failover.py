"""StorageLocality and MoveToData together, with Longhorn's kinds as custom resources."""

import json

import pytest

from lab.controlplane import is_ready
from lab.controlplane.definitions import define
from tests.extensions.configs import scheduler_with
from tests.live.descheduler.scene import policy
from tests.scheduling import longhorn
from trimtab import explain, load_dump
from trimtab.scheduling.replicas.longhorn import NODE, REPLICA
from trimtab.testing import node, workload

LONGHORN = "/apis/longhorn.io/v1beta2/namespaces/longhorn-system"
CONFIG = scheduler_with("StorageLocality", weight=5, name="trimtab")


def install_longhorn(plane, *objects):
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "longhorn-system"}}
    plane.load([namespace])
    for kind in (REPLICA, NODE):
        define(plane.api, kind.api_version, kind.name, kind.plural)
    for each in objects:
        plane.api.request("POST", f"{LONGHORN}/{each['kind'].lower()}s", each)


@pytest.mark.filterwarnings("ignore:The dump has no")
def test_after_a_failover_the_pod_returns_to_its_data_exactly_once(scene, tmp_path):
    plane, api, names = scene.plane, scene.api, ("home", "spare", "store")
    replicas = longhorn.replica("data", "home"), longhorn.replica("data", "store")
    install_longhorn(plane, *map(longhorn.node, names), *replicas)
    nodes = node("home", zone="one"), node("spare", cpu=64, zone="two"), node("store", taints=["disks=only:NoSchedule"])
    database = workload("db", [], kind="StatefulSet", cpu=1, claims=["data"], schedulerName="trimtab")
    database[0]["spec"]["replicas"] = 1
    plane.load([*nodes, *longhorn.volume("data"), *database])
    config, scene.policy_file = plane.write("scheduler", CONFIG), plane.write("policy", policy("MoveToData"))
    plane.start_controllers(["statefulset"])
    plane.start_kubelets()
    flags = f"--config={config}", f"--kubeconfig={plane.kubeconfig}", "--secure-port=0", "--leader-elect=false"
    scheduler = plane.trimtab("scheduler", *flags)
    descheduler = scene.start(f"--scheduler-config={config}", "--descheduling-interval=500ms")

    def running_on(name):
        found = scheduler.wait_until(lambda: next(filter(is_ready, scene.staying_on(name)), None), f"db on {name}")
        return found["metadata"]["uid"]

    def storage_on_home(up):
        api.request("PATCH", f"{LONGHORN}/nodes/home", {"status": longhorn.node("home", ready=up)["status"]})

    def replica_on_home(failed_at):
        api.request("PATCH", f"{LONGHORN}/replicas/lh-data-r-home", {"spec": {"failedAt": failed_at}})

    def let_cycles_pass():
        seen = descheduler.log().count("Cycle ended")
        descheduler.wait_until(lambda: descheduler.log().count("Cycle ended") >= seen + 3, "three cycles")

    running_on("home")
    storage_on_home(False)
    replica_on_home(longhorn.EARLIER)
    let_cycles_pass()
    api.delete("Pod", "default/db-0")
    away = running_on("spare")

    storage_on_home(True)  # but its replica is not rebuilt yet
    let_cycles_pass()
    assert running_on("spare") == away
    replica_on_home("")
    back = running_on("home")
    let_cycles_pass()
    assert (running_on("home"), len(scene.events("MoveToData"))) == (back, 1)

    descheduler.stop()
    dump = tmp_path / "dump.json"
    snapshot = plane.trimtab("snapshot", dump, f"--kubeconfig={plane.kubeconfig}", f"--scheduler-config={config}")
    assert snapshot.wait() == 0, snapshot.log()
    assert sum(each["kind"] == "Replica" for each in json.loads(dump.read_text())["items"]) == 2
    assert explain(load_dump(dump), "db-0", scheduler_config=CONFIG).scores("home")["StorageLocality"] == 500
