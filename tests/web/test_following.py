import asyncio

from lab.controlplane.relay import Relay
from trimtab.kube.credentials import load_credentials
from trimtab.web import following as module


async def test_an_api_server_that_falls_silent_is_a_problem_until_it_answers(plane, monkeypatch):
    monkeypatch.setattr(module, "_PATIENCE", 0.1)
    with Relay(plane) as relay:
        async with module.follow(load_credentials(relay.kubeconfig)) as following:
            relay.stalls = lambda _: True
            assert following.problem() is None
            while not following.problem():
                await asyncio.sleep(0.05)
            assert following.problem() == "the API server does not answer"
            relay.stalls = lambda _: False
            relay.drop_connections()
            while following.problem():
                await asyncio.sleep(0.05)
