import time

import pytest

from trimtab.kube.pacing import RateLimit, backoff


def test_a_burst_is_free_and_the_rest_is_spaced():
    limit, now = RateLimit(qps=10, burst=2), time.monotonic()
    assert [limit.reserve(now) for _ in range(4)] == pytest.approx([0, 0, 0.1, 0.2])
    assert [limit.reserve(now + 60) for _ in range(3)] == pytest.approx([0, 0, 0.1])


def test_backoff_grows_to_a_ceiling_and_obeys_retry_after():
    assert backoff(1) <= 0.2 < backoff(4) < 5 <= backoff(10_000) <= 10
    assert backoff(1, retry_after=7) == 7
    assert backoff(1, retry_after=86400) == 60
