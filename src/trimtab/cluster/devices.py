"""Which devices there are, which are taken, and which nodes reach them."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from trimtab.cluster.arrays import Mask, Rows
from trimtab.cluster.columns import Columns
from trimtab.cluster.node_labels import NodeLabels
from trimtab.objects.device_claims import Allocation, ResourceClaim
from trimtab.objects.devices import Device, DeviceId, ResourceSlice
from trimtab.objects.meta import Stored

T = TypeVar("T")
_RESULTS_KEPT = 128


class Allocating(Stored, frozen=True):
    """Holds a claim's devices from the scheduler's decision until the API server shows them in the claim."""

    allocation: Allocation


class Recent:
    """The results that were used last. They depend on their key and on the owner, and so end with it."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}

    def __call__(self, key: Hashable, compute: Callable[[], T]) -> T:
        result: T = self._results.pop(key) if key in self._results else compute()
        self._results[key] = result
        if len(self._results) > _RESULTS_KEPT:
            del self._results[next(iter(self._results))]
        return result


class Stock:
    """Every published device, each with a slot in the arrays. It lasts until a slice changes."""

    def __init__(self, slices: Iterable[ResourceSlice], holders: Mapping[DeviceId, int]) -> None:
        self.slices = sorted(slices, key=lambda each: (each.driver, each.pool, each.key))
        self.devices: list[Device] = []
        self.slice_of: list[ResourceSlice] = []
        self.slots: dict[str, range] = {}  # by slice
        for each in self.slices:
            self.slots[each.key] = range(len(self.devices), len(self.devices) + len(each.devices))
            self.devices += each.devices
            self.slice_of += [each] * len(each.devices)
        self._slots_of: dict[DeviceId, list[int]] = {}  # two generations of a pool list the same device
        for slot, device in enumerate(self.devices):
            self._slots_of.setdefault(device.id, []).append(slot)
        self.taken: Mask = np.array([device.id in holders for device in self.devices], np.bool_)
        self.cached = Recent()

    def mark(self, device: DeviceId, *, taken: bool) -> None:
        for slot in self._slots_of.get(device, ()):
            self.taken[slot] = taken


class Sites(NamedTuple):
    """The nodes, grouped by the slices that they reach. It lasts until a slice or a node changes."""

    stock: Stock
    of_row: Rows
    slices: Sequence[tuple[ResourceSlice, ...]]  # of each site, by driver, pool and name
    cached: Recent


class Devices:
    def __init__(self, slices: Mapping[str, ResourceSlice], columns: Columns, node_labels: NodeLabels) -> None:
        self._slices, self._columns, self._node_labels = slices, columns, node_labels
        self._holders: Counter[DeviceId] = Counter()
        self._claims: dict[str, dict[str, ResourceClaim]] = {}  # by the UID of each owner and consumer
        self._stock: Stock | None = None
        self._sites: tuple[int, Sites] | None = None

    def claims_of(self, pod_uid: str) -> Collection[ResourceClaim]:
        """The claims that the pod owns, or that are reserved for it. A live view, in no order."""
        return self._claims.get(pod_uid, {}).values()

    @property
    def stock(self) -> Stock:
        if self._stock is None:
            self._stock = Stock(self._slices.values(), self._holders)
        return self._stock

    @property
    def sites(self) -> Sites:
        if self._sites is None or self._sites[0] != self._columns.epoch:
            self._sites = self._columns.epoch, self._group_nodes()
        return self._sites[1]

    def change(self, changed: object, sign: int) -> None:
        if isinstance(changed, ResourceSlice):
            self._stock = self._sites = None
        elif isinstance(changed, ResourceClaim | Allocating):
            for device in changed.allocation.taken if changed.allocation else ():
                self._hold(device, sign)
            if isinstance(changed, ResourceClaim):
                self._file(changed, sign)

    def _hold(self, device: DeviceId, sign: int) -> None:
        self._holders[device] += sign
        if not self._holders[device]:
            del self._holders[device]
        if self._stock:
            self._stock.mark(device, taken=device in self._holders)

    def _file(self, claim: ResourceClaim, sign: int) -> None:
        for uid in {claim.owner_uid, *(each.uid for each in claim.consumers)} - {""}:
            if sign > 0:
                self._claims.setdefault(uid, {})[claim.key] = claim
                continue
            del self._claims[uid][claim.key]
            if not self._claims[uid]:
                del self._claims[uid]

    def _group_nodes(self) -> Sites:
        stock, row_of = self.stock, self._node_labels.rows_by_name()
        reached: list[list[int]] = [[] for _ in range(self._columns.size)]
        for at, each in enumerate(stock.slices):
            if not each.node_name:
                for row in self._node_labels.accepted_by(each.node_rules).nonzero()[0].tolist():
                    reached[row].append(at)
            elif each.node_name in row_of:
                reached[row_of[each.node_name]].append(at)
        numbers: dict[tuple[int, ...], int] = {}
        of_row = np.array([numbers.setdefault(tuple(each), len(numbers)) for each in reached], np.intp)
        return Sites(stock, of_row, [tuple(stock.slices[at] for at in site) for site in numbers], Recent())
