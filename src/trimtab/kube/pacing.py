"""How fast to send, and how long to wait after a failure."""

import asyncio
import random
import time


class RateLimit:
    """A token bucket, first come first served. A rate of 0 or less means no limit."""

    def __init__(self, qps: float, burst: int) -> None:
        self._qps, self._burst = qps, max(burst, 1)
        self._tokens, self._counted_at = float(self._burst), time.monotonic()

    def reserve(self, now: float) -> float:
        """Takes a token, on credit if need be, and returns the seconds until it may be used."""
        self._tokens = min(self._burst, self._tokens + (now - self._counted_at) * self._qps) - 1
        self._counted_at = now
        return max(-self._tokens / self._qps, 0)

    def delay(self) -> float:
        """The seconds that the next request would wait."""
        return max((1 - self._tokens) / self._qps - (time.monotonic() - self._counted_at), 0) if self._qps > 0 else 0

    async def wait(self) -> None:
        if self._qps > 0 and (delay := self.reserve(time.monotonic())):
            await asyncio.sleep(delay)


def backoff(failures: int, retry_after: float | None = None, longest: float = 10) -> float:
    """Seconds to wait after so many failures in a row, with jitter so that clients do not return together."""
    delay = min(0.1 * 2.0 ** min(failures, 20), longest) * random.uniform(0.5, 1)
    return max(delay, min(retry_after or 0, 60))
