import pytest

from tests.live.descheduler.scene import Scene


@pytest.fixture
def scene(plane):
    return Scene(plane)
