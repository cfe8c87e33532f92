"""The kinds of dynamic resource allocation in a mirror and in a snapshot."""

from lab.controlplane import read_objects
from tests.cli.test_snapshot import lister, snapshot
from tests.scheduling.devices.manifests import DRIVER, claim, device, device_class, gpus, holder, taken, template
from trimtab.cluster.loading import load_dumps
from trimtab.kube import watch
from trimtab.kube.client import Client
from trimtab.kube.credentials import load_credentials
from trimtab.kube.resources import PODS, Resource
from trimtab.live.mirror import Mirror
from trimtab.objects.kinds import DEVICE_KINDS
from trimtab.testing import node

CLAIMS = Resource.of(DEVICE_KINDS["ResourceClaim"])


async def test_a_deleted_pods_devices_stay_taken_until_the_server_frees_them(plane, client, until):
    running, held = holder("old", "a", 0)
    held["status"]["reservedFor"][0]["uid"] = plane.api.create(running)["metadata"]["uid"]
    plane.load([held])
    async with Mirror(client, resources=[PODS, CLAIMS]).running() as mirror:
        await mirror.wait_synced()
        plane.api.delete("Pod", "default/old")
        await until(lambda: not mirror.cluster.pods)
        assert taken(mirror.cluster) == ["a/gpu-0"]


async def test_a_right_that_comes_later_is_used_and_half_a_list_is_never_trusted(plane, until, monkeypatch):
    monkeypatch.setattr(watch, "WATCH_SECONDS", 1)
    plane.load([claim("x"), claim("y")])
    async with (
        Client(load_credentials(lister(plane))) as client,
        Mirror(client, resources=[CLAIMS]).running() as mirror,
    ):
        await mirror.wait_synced()
        assert mirror.excused() == [CLAIMS]
        trusted = []
        mirror.listeners.append(lambda old, new: trusted.append(mirror.healthy))
        rule = {"apiGroups": ["resource.k8s.io"], "resources": ["resourceclaims"], "verbs": ["list", "watch"]}
        plane.api.patch("ClusterRole", "lister", {"rules": [rule]})
        await until(lambda: trusted and mirror.healthy)
        assert (trusted[:2], mirror.excused()) == ([False, False], [])


def test_a_snapshot_keeps_what_selectors_read_and_drops_what_is_the_drivers_own(plane, tmp_path):
    secret = {"opaque": {"driver": DRIVER, "parameters": {"password": "hunter2"}}}
    running, held = holder("old", "a", 0)
    held["status"]["devices"] = [{"driver": DRIVER, "pool": "a", "device": "gpu-0", "data": {"token": "hunter2"}}]
    odd = gpus("a", [device("gpu-0", options="fast", message="hello")])
    plane.load([node("a"), odd, device_class(config=[secret]), template(config=[secret]), running, held])
    file = tmp_path / "dump.json"
    assert snapshot(file, "--kubeconfig", plane.kubeconfig).exit_code == 0
    assert "hunter2" not in file.read_text()
    assert {each["kind"] for each in read_objects(file)} >= DEVICE_KINDS.keys()
    saved = load_dumps([str(file)])
    assert set(saved.devices.stock.devices[0].traits.attributes) == {f"{DRIVER}/options", f"{DRIVER}/message"}
    assert taken(saved) == ["a/gpu-0"]
