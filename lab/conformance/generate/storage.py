"""Storage classes, drivers, volumes and claims, and the volumes of pods that use them."""

from lab.conformance.generate.dice import LONG_AGO, NAMESPACES, ZONES, Dice, manifest, present
from lab.controlplane import Object
from trimtab.objects.node import BETA_ZONE, HOSTNAME, REGION, ZONE
from trimtab.objects.storage import BIND_COMPLETED, SELECTED_NODE

_API = "storage.k8s.io/v1"
_DISK, _POOL, _EBS = "disk.example", "pool.example", "ebs.csi.aws.com"
_PROVISIONERS = {
    "local": "kubernetes.io/no-provisioner",
    "disk": _DISK,
    "zonal": _DISK,
    "pool": _POOL,
    "in-tree": "kubernetes.io/aws-ebs",
    "immediate": _DISK,
}
_DELAYED = ("local", "local", "local", "disk", "zonal", "pool", "pool", "in-tree")
_SIZES = ("1Gi", "2Gi", "5Gi", "10Gi")
_MIGRATED = {"storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs,kubernetes.io/gce-pd"}


class Storage:
    """`objects` grows as pods are given ephemeral volumes."""

    def __init__(self, dice: Dice, nodes: list[str]) -> None:
        self._dice, self._nodes = dice, nodes
        self.objects = [self._storage_class(name) for name in _PROVISIONERS]
        self.objects += [manifest(_API, "CSIDriver", _POOL, spec={"storageCapacity": True})]
        self.objects += [manifest(_API, "CSIDriver", _DISK, spec={})] * dice.randint(0, 1)
        self.objects += [self._csi_node(name) for name in nodes if dice.chance(0.9)]
        self.objects += [self._capacity(f"capacity-{number}") for number in range(4)]
        self.objects += [self._free_volume(f"free-{number}", number) for number in range(12)]
        self._claims: dict[str, list[str]] = {namespace: [] for namespace in NAMESPACES}
        self._exclusive: set[str] = set()  # ReadWriteOncePod claims, which at most one running pod can have
        self._held: set[str] = set()
        for number in range(36):
            namespace, name = NAMESPACES[number % len(NAMESPACES)], f"claim-{number}"
            self._claims[namespace].append(name)
            self._add_claim(name, namespace)

    def volumes(self, pod: str, namespace: str, *, running: bool) -> list[Object]:
        dice, volumes = self._dice, list[Object]()
        for claim in dice.some(self._claims[namespace], 0 if dice.chance(0.3) else 1, dice.pick(1, 2, 3)):
            if running and claim in self._held:
                continue
            if running and claim in self._exclusive:
                self._held.add(claim)
            name = "missing" if dice.chance(0.02) else claim
            volumes.append({"name": claim, "persistentVolumeClaim": {"claimName": name}})
        if dice.chance(0.3):
            volumes.append({"name": "inline"} | self._inline_disk())
        if dice.chance(0.12):
            template = {"spec": self._claim_spec("disk")}
            volumes.append({"name": "scratch", "ephemeral": {"volumeClaimTemplate": template}})
            if running or dice.chance(0.85):
                owner = {"apiVersion": "v1", "kind": "Pod", "name": pod, "uid": pod, "controller": True}
                self._add_claim(f"{pod}-scratch", namespace, [owner] if running or dice.chance(0.85) else [])
        dice.shuffle(volumes)
        return volumes

    def _inline_disk(self) -> Object:
        dice = self._dice
        name, mode = dice.pick("one", "two"), {"readOnly": dice.chance(0.5)}
        iscsi = {"targetPortal": "192.0.2.1:3260", "iqn": f"iqn.2001-04.com.example:{name}", "lun": 0}
        rbd = {"monitors": dice.some(("m1", "m2", "m3")), "image": name, "pool": dice.pick("rbd", "other")}
        return dice.pick(
            {"awsElasticBlockStore": {"volumeID": f"vol-{name}"} | mode},
            {"gcePersistentDisk": {"pdName": name} | mode},
            {"vsphereVolume": {"volumePath": f"[store] {name}.vmdk"}},
            {"iscsi": iscsi | mode},
            {"rbd": rbd | mode},
            {"csi": {"driver": _DISK}},
        )

    def _storage_class(self, name: str) -> Object:
        zones = [{"matchLabelExpressions": [{"key": ZONE, "values": self._dice.some(ZONES)}]}]
        return manifest(
            _API,
            "StorageClass",
            name,
            provisioner=_PROVISIONERS[name],
            volumeBindingMode="Immediate" if name == "immediate" else "WaitForFirstConsumer",
            allowedTopologies=zones if name == "zonal" else None,
        )

    def _csi_node(self, name: str) -> Object:
        dice = self._dice
        drivers = [
            present({"name": driver, "nodeID": name, "allocatable": dice.maybe(0.85, {"count": dice.randint(0, 4)})})
            for driver in dice.some((_DISK, _POOL, _EBS, "pd.csi.storage.gke.io", "csi.vsphere.vmware.com"), 4, 5)
        ]
        return manifest(
            _API, "CSINode", name, metadata={"annotations": dice.maybe(0.8, _MIGRATED)}, spec={"drivers": drivers}
        )

    def _capacity(self, name: str) -> Object:
        dice = self._dice
        zone = {"matchLabels": {ZONE: dice.choice(ZONES)}}
        return manifest(
            _API,
            "CSIStorageCapacity",
            name,
            "blue",
            storageClassName=dice.pick("pool", "pool", "pool", "disk"),
            nodeTopology=dice.pick(zone, zone, zone, {}, None),
            capacity=dice.pick("0", None, *_SIZES),
            maximumVolumeSize=dice.maybe(0.3, dice.choice(_SIZES)),
        )

    def _free_volume(self, name: str, number: int) -> Object:
        """No two have the same size, since kube-scheduler would choose between them in map order."""
        dice = self._dice
        volume = self._volume(name, dice.pick("local", "local", "local", "disk"), f"{1024 + 900 * number}Mi")
        volume["spec"]["volumeMode"] = "Block" if dice.chance(0.1) else "Filesystem"
        volume["metadata"] |= present({"deletionTimestamp": dice.maybe(0.08, LONG_AGO)})
        return volume | {"status": {"phase": "Available" if dice.chance(0.9) else "Released"}}

    def _volume(self, name: str, storage_class: str, size: str) -> Object:
        dice = self._dice
        csi = {"csi": {"driver": dice.pick(_DISK, _DISK, _POOL, _EBS), "volumeHandle": name}}
        in_tree = {"awsElasticBlockStore": {"volumeID": f"vol-{name}"}}
        source = dice.pick(csi, csi, csi, in_tree, {"nfs": {"server": "nfs.example", "path": "/"}})
        key, values = dice.pick((ZONE, dice.some(ZONES)), (HOSTNAME, dice.some(self._nodes, 1, 4)))
        term = {"matchExpressions": [{"key": key, "operator": "In", "values": values}]}
        if dice.chance(0.08):
            term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": dice.some(self._nodes, 1, 1)}]}
        spec = {
            "storageClassName": storage_class,
            "capacity": {"storage": size},
            "accessModes": dice.pick(["ReadWriteOnce"], ["ReadWriteOnce", "ReadWriteMany"]),
            "nodeAffinity": dice.maybe(
                0.9 if storage_class == "local" else 0.4, {"required": {"nodeSelectorTerms": [term]}}
            ),
            "volumeAttributesClassName": dice.maybe(0.08 * (source is csi), "fast"),
        }
        labels = {
            dice.pick(ZONE, BETA_ZONE): dice.maybe(0.3, "__".join(dice.some(ZONES))),
            REGION: dice.maybe(0.1, dice.pick("north", "north", "south")),
            "grade": dice.pick("gold", "tin"),
        }
        return manifest(
            "v1", "PersistentVolume", name, metadata={"labels": present(labels)}, spec=present(spec) | source
        )

    def _claim_spec(self, storage_class: str) -> Object:
        dice = self._dice
        spec = {
            "storageClassName": storage_class,
            "accessModes": [dice.pick(*["ReadWriteOnce"] * 4, "ReadWriteMany", "ReadWriteOncePod")],
            "resources": {"requests": {"storage": dice.choice(_SIZES)}},
            "selector": dice.maybe(0.15, {"matchLabels": {"grade": "gold"}}),
            "volumeMode": dice.maybe(0.05, "Block"),
            "volumeAttributesClassName": dice.maybe(0.05, "fast"),
        }
        return present(spec)

    def _add_claim(self, name: str, namespace: str, owners: list[Object] | None = None) -> None:
        dice = self._dice
        storage_class = dice.pick("immediate", "", "absent") if dice.chance(0.08) else dice.choice(_DELAYED)
        metadata = {"ownerReferences": owners, "deletionTimestamp": dice.maybe(0.02, LONG_AGO)}
        claim = manifest("v1", "PersistentVolumeClaim", name, namespace, metadata=metadata)
        claim["spec"] = self._claim_spec(storage_class)
        self.objects.append(claim)
        if claim["spec"]["accessModes"] == ["ReadWriteOncePod"]:
            self._exclusive.add(name)
        if dice.chance(0.55):
            self._bind(claim)
        elif dice.chance(0.15):
            claim["metadata"]["annotations"] = {SELECTED_NODE: dice.choice(self._nodes)}
        elif dice.chance(0.15):
            self._promise(claim, dice.choice(_SIZES))

    def _promise(self, claim: Object, size: str) -> None:
        name, namespace = claim["metadata"]["name"], claim["metadata"]["namespace"]
        volume = self._volume(f"pv-{name}", claim["spec"]["storageClassName"], size)
        volume["spec"]["claimRef"] = {"namespace": namespace, "name": name}
        self.objects.append(volume)

    def _bind(self, claim: Object) -> None:
        dice, volume = self._dice, f"pv-{claim['metadata']['name']}"
        claim["spec"]["volumeName"] = volume
        claim["metadata"]["annotations"] = {BIND_COMPLETED: "yes"} if dice.chance(0.97) else {}
        claim["status"] = {"phase": "Bound" if dice.chance(0.97) else "Lost"}
        if dice.chance(0.95):
            self._promise(claim, "10Gi")
        if dice.chance(0.4):
            source, driver = {"persistentVolumeName": volume}, dice.pick(_DISK, _DISK, _POOL, _EBS)
            spec = {"attacher": driver, "nodeName": dice.choice(self._nodes), "source": source}
            self.objects.append(manifest(_API, "VolumeAttachment", volume, spec=spec))
