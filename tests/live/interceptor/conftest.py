import pytest

from tests.live.interceptor.site import Site


@pytest.fixture
def site(plane):
    return Site(plane)
