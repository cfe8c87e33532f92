"""Names for the kinds of array that the engine passes around."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]  # one entry for each row
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Rows = NDArray[np.intp]  # row numbers

Tally = dict[int, int]  # how many of something each row has; rows with none are absent


def bump(tally: Tally, row: int, change: int) -> None:
    if count := tally.get(row, 0) + change:
        tally[row] = count
    else:
        del tally[row]


def extremes(values: Ints) -> tuple[int, int]:
    """The least and the greatest. On a few thousand entries, this is three times as fast as `min` and `max`."""
    return values.item(values.argmin()), values.item(values.argmax())


class Counts(NamedTuple):
    """How many pods are on which rows. Sparse, since most selectors match few nodes. A row may appear twice."""

    rows: Rows
    amounts: Ints

    @classmethod
    def of(cls, tallies: Sequence[Mapping[int, int]]) -> "Counts":
        if not tallies:
            return NO_COUNTS
        if len(tallies) == 1:
            (tally,) = tallies
            return cls(np.fromiter(tally, np.intp, len(tally)), np.fromiter(tally.values(), np.int64, len(tally)))
        amounts = chain.from_iterable(tally.values() for tally in tallies)
        return cls(np.fromiter(chain.from_iterable(tallies), np.intp), np.fromiter(amounts, np.int64))

    def within(self, mask: Mask) -> "Counts":
        kept = mask[self.rows]
        return Counts(self.rows[kept], self.amounts[kept])

    def mask(self, size: int) -> Mask:
        """The rows that have any."""
        mask = np.zeros(size, np.bool_)
        mask[self.rows] = True
        return mask

    def dense(self, size: int) -> Ints:
        """One count for each row."""
        counts = np.zeros(size, np.int64)
        np.add.at(counts, self.rows, self.amounts)
        return counts


NO_COUNTS = Counts(np.zeros(0, np.intp), np.zeros(0, np.int64))
