"""What the JSON and YAML readers hand over, so that a dump of any size passes through in small parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

Json = bytes | msgspec.Raw


class Piece(NamedTuple):
    """Some items of a list, or whole documents, each as JSON.

    `header` holds the list's own fields as far as they have been read. Its `kind` may follow its items,
    and is certain only in the piece that is `last`.
    """

    items: Sequence[Json]
    header: Mapping[str, Any]
    last: bool


@dataclass
class Run:
    """An offer of many items of a list as one JSON array, cut at a guess and so perhaps not valid.

    Whoever can decode it in one pass sets `taken`. Otherwise the same items follow as pieces.
    """

    array: bytes
    header: Mapping[str, Any]
    taken: bool = False
