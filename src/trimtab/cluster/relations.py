"""Which objects refer to which: owners and their pods, selectors, volumes and their claims."""

from collections.abc import Collection
from typing import Any

from trimtab.cluster.selector_index import SelectorIndex
from trimtab.objects.kinds import KubeObject
from trimtab.objects.pod import Pod
from trimtab.objects.storage import CSIStorageCapacity, PersistentVolume, VolumeAttachment
from trimtab.objects.workloads import PodDisruptionBudget, Service, Workload

_Index = dict[str, dict[str, Any]]


class Relations:
    """Lookups give live views, in no order."""

    def __init__(self) -> None:
        self.budgets: SelectorIndex[str] = SelectorIndex()
        self.services: SelectorIndex[str] = SelectorIndex()
        self._pods: _Index = {}
        self._workloads: _Index = {}
        self._volumes: _Index = {}
        self._attachments: _Index = {}
        self._capacities: _Index = {}

    def pods_of(self, owner_uid: str) -> Collection[Pod]:
        return self._pods.get(owner_uid, {}).values()

    def workloads_of(self, controller_uid: str) -> Collection[Workload]:
        """A Deployment's ReplicaSets, say."""
        return self._workloads.get(controller_uid, {}).values()

    def volumes_for(self, claim_key: str) -> Collection[PersistentVolume]:
        """The volumes that are bound or promised to a claim; for "", the free ones."""
        return self._volumes.get(claim_key, {}).values()

    def attachments_on(self, node: str) -> Collection[VolumeAttachment]:
        return self._attachments.get(node, {}).values()

    def capacities_of(self, storage_class: str) -> Collection[CSIStorageCapacity]:
        return self._capacities.get(storage_class, {}).values()

    def change_pod(self, pod: Pod, sign: int) -> None:
        for owner in pod.owners:
            _file(self._pods, owner.uid, pod, sign)

    def change(self, changed: KubeObject, sign: int) -> None:
        if isinstance(changed, Workload):
            if changed.controller:
                _file(self._workloads, changed.controller.uid, changed, sign)
        elif isinstance(changed, PodDisruptionBudget | Service):
            index = self.services if isinstance(changed, Service) else self.budgets
            if sign > 0:
                index.add(changed.key, changed.selector, (changed.namespace,))
            else:
                index.remove(changed.key)
        elif isinstance(changed, PersistentVolume):
            _file(self._volumes, changed.claim, changed, sign)
        elif isinstance(changed, VolumeAttachment):
            _file(self._attachments, changed.node_name, changed, sign)
        elif isinstance(changed, CSIStorageCapacity):
            _file(self._capacities, changed.storage_class, changed, sign)


def _file(index: _Index, under: str, item: KubeObject, sign: int) -> None:
    items = index.get(under)
    if sign > 0:
        if items is None:
            index[under] = {item.key: item}
        else:
            items[item.key] = item
    elif items is not None:
        items.pop(item.key, None)
        if not items:
            del index[under]
