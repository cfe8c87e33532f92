import pytest

from tests.live.scheduler.rig import Rig


@pytest.fixture
def rig(plane):
    return Rig(plane)
