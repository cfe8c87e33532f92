from tests.live.scheduler.rig import claim, local_volume, pod, storage_class
from trimtab.testing import node

SELECTED = "volume.kubernetes.io/selected-node"


def test_delayed_volumes_are_matched_or_provisioned_before_the_pod_is_bound(rig):
    def claim_of(name):
        return rig.api.get("PersistentVolumeClaim", f"default/{name}")

    def selected(name):
        return claim_of(name)["metadata"].get("annotations", {}).get(SELECTED)

    rig.add(
        node("a"),
        node("b"),
        storage_class("local", "kubernetes.io/no-provisioner"),
        storage_class("csi", "disk.example"),
    )
    rig.plane.start_controllers(["persistentvolume-binder"])
    rig.add(local_volume("only", "local", on="b"), claim("one", "local"), claim("two", "local"), claim("made", "csi"))
    rig.start()
    rig.until(lambda: rig.api.get("PersistentVolume", "only")["status"]["phase"] == "Available", "the controller")
    rig.add(pod("one", claims=["one"]))
    rig.add(pod("two", claims=["two"]), pod("made", claims=["made"]))

    assert rig.bound("one") == "b"
    assert claim_of("one")["spec"]["volumeName"] == "only"
    assert rig.api.get("PersistentVolume", "only")["metadata"]["annotations"]["pv.kubernetes.io/bound-by-controller"]
    rig.pending("two", "2 node(s) didn't find available persistent volumes to bind")
    rig.add(local_volume("later", "local", on="a"))
    assert rig.bound("two") == "a"

    # Here the test is the provisioner: it gives up once, which asks for a new choice, and then makes the volume.
    rig.until(lambda: selected("made"), "a node to be selected")
    rig.api.patch("PersistentVolumeClaim", "default/made", {"metadata": {"annotations": {SELECTED: None}}})
    rig.pending("made", 'running PreBind plugin "VolumeBinding": binding volumes: provisioning failed for PVC "made"')
    chosen = rig.until(lambda: selected("made"), "a node to be selected again")
    assert not rig.node_of("made")
    reference = {"namespace": "default", "name": "made", "uid": claim_of("made")["metadata"]["uid"]}
    rig.api.create(local_volume("new", "csi", on=chosen, claimRef=reference))
    assert rig.bound("made") == chosen
    assert claim_of("made")["spec"]["volumeName"] == "new"
