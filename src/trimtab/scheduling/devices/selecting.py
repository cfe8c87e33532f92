"""Which of the published devices a request's selectors accept, as an array with an entry for each."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from enum import IntEnum
from functools import partial

import numpy as np

from trimtab.cluster.arrays import Ints, Mask
from trimtab.cluster.devices import Stock
from trimtab.objects.device_claims import Option
from trimtab.objects.devices import DeviceClass, Traits
from trimtab.scheduling.devices.cel import Fault, judge

_DEVICE = re.compile(r"\bdevice\b")
_ONE_FIELD = re.compile(
    r"""\bdevice\.(?:driver\b|(attributes|capacity)\[(["'])([\w.-]+)\2\]\.(\w++)(?!\s*\())""", re.ASCII
)


class Match(IntEnum):
    NO = 0
    YES = 1
    FAILS = 2  # an expression gives an error, which counts only if the search comes to this device
    BARRED = 3  # it is selected, but tainted, or of a sort that the engine cannot allocate


def matches(option: Option, device_class: DeviceClass, stock: Stock) -> Ints:
    """A `Match` for each device. The first selector that does not accept a device has the say."""
    found = np.full(len(stock.devices), Match.YES, np.int64)
    for expression in (*device_class.selectors, *option.selectors):
        verdicts = stock.cached(("verdicts", expression), partial(_verdicts, expression, stock))
        found = np.where(found == Match.YES, verdicts, found)
    barred = stock.cached(("barred", option.tolerations), partial(_barred, option, stock))
    found[barred & (found == Match.YES)] = Match.BARRED
    return found


def faults(option: Option, device_class: DeviceClass, claim: str, traits: Traits) -> Iterator[str]:
    """The errors that the selectors give on a device, in kube-scheduler's words."""
    for owner, selectors in ((f"class {device_class.key}", device_class), (f"claim {claim}", option)):
        for number, expression in enumerate(selectors.selectors):
            if isinstance(fault := judge(expression, traits), Fault):
                yield f"{owner}: selector #{number}: {fault}"


def attribute_codes(name: str, stock: Stock) -> Ints:
    """Equal for devices with equal values, and 0 for those without the attribute."""
    return _column(("attributes", name), stock, lambda traits: traits.attributes.get(name))


def _verdicts(expression: str, stock: Stock) -> Ints:
    """Devices differ in a serial number or so, and are otherwise of a few sorts. One of each sort is judged."""
    _, first, sorts = np.unique(_sorts(expression, stock), return_index=True, return_inverse=True)
    results = (judge(expression, stock.devices[slot].traits) for slot in first.tolist())
    return np.array([Match.FAILS if isinstance(each, Fault) else each for each in results], np.int64)[sorts]


def _sorts(expression: str, stock: Stock) -> Ints:
    """Equal for devices that the expression cannot tell apart."""
    fields = _ONE_FIELD.findall(expression)
    if len(fields) != len(_DEVICE.findall(expression)):  # it takes a whole map, and so may read anything
        return _column("everything", stock, lambda traits: traits)
    sorts = _column("driver", stock, lambda traits: traits.driver)
    for group, name in {(group, f"{domain}/{name}") for group, _, domain, name in fields if group}:
        codes = attribute_codes(name, stock) if group == "attributes" else _capacity_codes(name, stock)
        sorts = np.unique(sorts * (len(codes) + 1) + codes, return_inverse=True)[1]
    return sorts


def _capacity_codes(name: str, stock: Stock) -> Ints:
    return _column(("capacity", name), stock, lambda traits: traits.capacity.get(name))


def _column(key: Hashable, stock: Stock, value_of: Callable[[Traits], Hashable]) -> Ints:
    return stock.cached(key, lambda: _codes(value_of(device.traits) for device in stock.devices))


def _codes(values: Iterable[Hashable]) -> Ints:
    code_of: dict[Hashable, int] = {None: 0}
    return np.array([code_of.setdefault(value, len(code_of)) for value in values], np.int64)


def _barred(option: Option, stock: Stock) -> Mask:
    barred = (
        each.unmodelled or (each.taints and not all(taint.tolerated_by(option.tolerations) for taint in each.taints))
        for each in stock.devices
    )
    return np.array(list(map(bool, barred)), np.bool_)
