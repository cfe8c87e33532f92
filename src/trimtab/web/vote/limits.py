"""Rate limits for the one page that strangers can reach."""

import time
from collections.abc import Callable

_MOST_ADDRESSES = 4096


class RateLimit:
    """A token bucket for each address. The address that has been quiet for longest is forgotten first."""

    def __init__(self, per_second: float, burst: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_second, self._burst, self._clock = per_second, burst, clock
        self._buckets: dict[str, tuple[float, float]] = {}

    def allows(self, address: str) -> bool:
        now = self._clock()
        tokens, then = self._buckets.pop(address, (self._burst, now))
        tokens = min(self._burst, tokens + (now - then) * self._per_second)
        self._buckets[address] = (tokens - 1 if tokens >= 1 else tokens), now
        if len(self._buckets) > _MOST_ADDRESSES:
            del self._buckets[next(iter(self._buckets))]
        return tokens >= 1
