"""The devices on offer to each group of nodes: those of each pool's newest generation, unless the pool is unfit."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Rows
from trimtab.cluster.devices import Sites, Stock
from trimtab.objects.devices import ResourceSlice
from trimtab.scheduling.versions import Version


class Flaw(NamedTuple):
    """A pool that lacks slices, or that lists a device twice."""

    driver: str
    pool: str
    duplicate: str = ""


class Offer(NamedTuple):
    slots: Rows  # in the order in which they are tried
    flaws: tuple[Flaw, ...]


class Offers(NamedTuple):
    by_site: list[Offer]
    slots: Rows  # those of all the offers, end to end
    sites: Rows  # for each of `slots`


def offers(sites: Sites, version: Version) -> Offers:
    def compute() -> Offers:
        published = Counter((each.driver, each.pool, each.generation) for each in sites.stock.slices)
        newest = {(driver, pool): generation for driver, pool, generation in sorted(published)}
        by_site = [_offer(slices, sites.stock, published, newest, version) for slices in sites.slices]
        sizes = [len(each.slots) for each in by_site]
        slots = np.concatenate([np.zeros(0, np.intp), *(each.slots for each in by_site)])
        return Offers(by_site, slots, np.repeat(np.arange(len(by_site)), sizes))

    return sites.cached(("offers", version), compute)


def _offer(
    reached: Sequence[ResourceSlice],
    stock: Stock,
    published: Counter[tuple[str, str, int]],
    newest: dict[tuple[str, str], int],
    version: Version,
) -> Offer:
    slots: list[int] = []
    flaws = []
    for pool, group in groupby(reached, lambda each: (each.driver, each.pool)):
        slices = list(group)
        generation = max(each.generation for each in slices)
        slices = [each for each in slices if each.generation == generation]
        complete = len(slices) == slices[0].slice_count
        if not complete and version.passes_over_unfit_pools:
            if newest[pool] > generation:
                continue
            if published[*pool, generation] != slices[0].slice_count:
                flaws.append(Flaw(*pool))
                continue
        elif not complete:
            flaws.append(Flaw(*pool))
        if duplicate := _duplicate(slices):
            flaws.append(Flaw(*pool, duplicate))
        else:
            slots += (slot for each in slices for slot in stock.slots[each.key])
    return Offer(np.array(slots, np.intp), tuple(flaws))


def _duplicate(slices: Sequence[ResourceSlice]) -> str:
    names = [device.id.name for each in slices for device in each.devices]
    return "" if len(set(names)) == len(names) else Counter(names).most_common(1)[0][0]
