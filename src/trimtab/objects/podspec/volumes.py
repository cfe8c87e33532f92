"""The volumes of a pod that bear on where it can run, or on whether it may be evicted."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec

from trimtab.objects.meta import Wire


class Disk(NamedTuple):
    """A disk attached without a claim. Two pods on a node may share one only if both use it `shared`."""

    identity: str
    shared: bool


class Attachment(NamedTuple):
    """A volume as CSI attach limits count it."""

    driver: str
    handle: str


class HostPath(NamedTuple):
    volume: str
    path: str  # with the mount's subPath
    type: str


class Volumes(msgspec.Struct, frozen=True, gc=False):
    claims: tuple[str, ...] = ()  # names, in the pod's namespace
    ephemeral: tuple[str, ...] = ()  # volume names; each has the claim `<pod>-<volume>`
    disks: tuple[Disk, ...] = ()
    inline: tuple[Attachment, ...] = ()
    local_storage: bool = False  # emptyDir or hostPath
    ephemeral_at: tuple[int, ...] = ()  # where each of `ephemeral` stands among all the volumes that have claims
    images: tuple[str, ...] = ()  # mounted as volumes
    empty_dirs: tuple[str, ...] = ()  # volume names
    host_paths: tuple[str, ...] = ()
    drivers: tuple[str, ...] = ()  # of inline CSI volumes
    written_paths: tuple[HostPath, ...] = ()  # the hostPaths that a container may write to


NO_VOLUMES = Volumes()


class _Present(Wire, frozen=True):
    pass


class _HostPath(Wire, frozen=True):
    path: str | None = None
    type: str | None = None


class Mount(Wire, frozen=True):
    name: str | None = None
    read_only: bool | None = None
    sub_path: str | None = None
    bind_mount_options: tuple[str, ...] | None = None


class _Claim(Wire, frozen=True):
    claim_name: str = ""


class _Image(Wire, frozen=True):
    reference: str = ""


class _Csi(Wire, frozen=True):
    driver: str = ""


class _Disk(Wire, frozen=True):
    volume_id: str = msgspec.field(default="", name="volumeID")
    disk_uri: str = msgspec.field(default="", name="diskURI")
    pd_name: str = ""
    iqn: str = ""
    monitors: tuple[str, ...] = ()
    pool: str = "rbd"
    image: str = ""
    read_only: bool = False


class InTreeSources(Wire, frozen=True):
    """The volume types that are built into Kubernetes and now served by a CSI driver."""

    aws_elastic_block_store: _Disk | None = None
    gce_persistent_disk: _Disk | None = None
    azure_disk: _Disk | None = None
    cinder: _Disk | None = None
    portworx_volume: _Disk | None = None

    def in_tree(self) -> tuple[str, _Disk] | None:
        """The name of the built-in plugin that the source is for, and the source."""
        sources = (
            self.aws_elastic_block_store,
            self.gce_persistent_disk,
            self.azure_disk,
            self.cinder,
            self.portworx_volume,
        )
        return next(((plugin, disk) for plugin, disk in zip(MIGRATED_DRIVERS, sources, strict=True) if disk), None)

    def migrated(self) -> Attachment | None:
        if (found := self.in_tree()) is None:
            return None
        plugin, disk = found
        return Attachment(MIGRATED_DRIVERS[plugin], disk.volume_id or disk.pd_name or disk.disk_uri)


# vSphere's volumes have a driver too, but kube-scheduler does not count them against its limit.
MIGRATED_DRIVERS = {
    "kubernetes.io/aws-ebs": "ebs.csi.aws.com",
    "kubernetes.io/gce-pd": "pd.csi.storage.gke.io",
    "kubernetes.io/azure-disk": "disk.csi.azure.com",
    "kubernetes.io/cinder": "cinder.csi.openstack.org",
    "kubernetes.io/portworx-volume": "pxd.portworx.com",
}


class WireVolume(InTreeSources, frozen=True):
    name: str = ""
    persistent_volume_claim: _Claim | None = None
    ephemeral: _Present | None = None
    empty_dir: _Present | None = None
    host_path: _HostPath | None = None
    projected: _Present | None = None
    config_map: _Present | None = None
    secret: _Present | None = None
    iscsi: _Disk | None = None
    rbd: _Disk | None = None
    image: _Image | None = None
    csi: _Csi | None = None

    def disks(self) -> Iterator[Disk]:
        if self.gce_persistent_disk:
            yield Disk(f"gce/{self.gce_persistent_disk.pd_name}", self.gce_persistent_disk.read_only)
        if self.aws_elastic_block_store:
            yield Disk(f"aws/{self.aws_elastic_block_store.volume_id}", False)
        if self.iscsi:
            yield Disk(f"iscsi/{self.iscsi.iqn}", self.iscsi.read_only)
        if rbd := self.rbd:
            yield from (Disk(f"rbd/{monitor}/{rbd.pool}/{rbd.image}", rbd.read_only) for monitor in rbd.monitors)


def read_volumes(wire: Sequence[WireVolume], mounts: Callable[[], Sequence[Mount]]) -> Volumes:
    """`mounts` gives those of all containers. Only a pod with a hostPath pays for reading them."""
    empty_dirs, host_paths, attached = [], [], []
    for volume in wire:
        if volume.empty_dir:
            empty_dirs.append(volume.name)
        elif volume.host_path:
            host_paths.append(volume.name)
        elif not (volume.projected or volume.config_map or volume.secret):
            attached.append(volume)
    written = tuple(_written_paths(wire, mounts())) if host_paths else ()
    local = _local(tuple(empty_dirs), tuple(host_paths), written) if empty_dirs or host_paths else NO_VOLUMES
    if not attached:
        return local
    claimed = [each for each in attached if each.persistent_volume_claim or each.ephemeral]
    return msgspec.structs.replace(
        local,
        claims=tuple(each.persistent_volume_claim.claim_name for each in attached if each.persistent_volume_claim),
        ephemeral=tuple(each.name for each in attached if each.ephemeral),
        disks=tuple(disk for each in attached for disk in each.disks()),
        inline=tuple(filter(None, (each.migrated() for each in attached if not each.persistent_volume_claim))),
        ephemeral_at=tuple(at for at, each in enumerate(claimed) if each.ephemeral),
        images=tuple(each.image.reference for each in attached if each.image),
        drivers=tuple(each.csi.driver for each in attached if each.csi),
    )


def _written_paths(wire: Sequence[WireVolume], mounts: Sequence[Mount]) -> Iterator[HostPath]:
    """Where the mounts are not known, a volume counts as written to.

    Older snapshots hold only the mounts that have bindMountOptions. A real pod nearly always has another, its token's.
    """
    are_known = any(not mount.bind_mount_options for mount in mounts)
    for volume in wire:
        if host := volume.host_path:
            own = [mount for mount in mounts if mount.name == volume.name] or ([] if are_known else [Mount()])
            for below in dict.fromkeys(mount.sub_path for mount in own if not mount.read_only):
                path = host.path or ""
                yield HostPath(volume.name, f"{path.rstrip('/')}/{below}" if below else path, host.type or "")


@lru_cache(maxsize=256)  # replicas share one
def _local(empty_dirs: tuple[str, ...], host_paths: tuple[str, ...], written: tuple[HostPath, ...]) -> Volumes:
    return Volumes(local_storage=True, empty_dirs=empty_dirs, host_paths=host_paths, written_paths=written)
