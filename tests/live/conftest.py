import asyncio

import pytest

from lab.controlplane.relay import Relay
from trimtab.kube.client import Client
from trimtab.kube.credentials import load_credentials


@pytest.fixture
def relay(plane):
    with Relay(plane) as relay:
        yield relay


@pytest.fixture
async def client(relay):
    async with Client(load_credentials(relay.kubeconfig)) as client:
        yield client


@pytest.fixture
def until():
    async def until(condition):
        async with asyncio.timeout(120):
            while not condition():
                await asyncio.sleep(0.02)

    return until
