import aiohttp
import pytest

from lab.controlplane import free_port
from lab.controlplane.relay import Relay
from trimtab.kube.client import Client, _worth_retrying
from trimtab.kube.credentials import load_credentials
from trimtab.kube.errors import ApiError, NotLeader, Unreachable
from trimtab.kube.resources import CONFIG_MAPS


async def test_a_read_whose_answer_is_lost_is_repeated_and_a_write_is_not(plane):
    with Relay(plane) as relay:
        async with Client(load_credentials(relay.kubeconfig)) as client:
            relay.loses_answer = lambda _: len(relay.requests) <= 3
            with pytest.raises(Unreachable) as raised:
                await client.request("POST", CONFIG_MAPS.path("default/"), {"metadata": {"name": "once"}})
            assert not raised.value.definite
            assert b'"once"' in await client.request("GET", CONFIG_MAPS.path("default/once"))
    assert [request.split()[0] for request in relay.requests] == ["POST", "GET", "GET", "GET"]


async def test_an_unreachable_server_is_one_line(plane):
    url = f"https://127.0.0.1:{free_port()}"
    async with Client(load_credentials(plane.write_kubeconfig({}, {"server": url}))) as client:
        with pytest.raises(Unreachable) as raised:
            await client.request("POST", "/api", retries=0)
    assert str(raised.value) == f"cannot reach the API server at {url}: Connection refused"
    assert raised.value.definite


@pytest.mark.parametrize(
    ("method", "status", "retry_after", "retried"),
    [
        ("GET", 500, None, True),
        ("GET", 429, None, True),
        ("GET", 403, None, False),
        ("POST", 429, "1", True),
        ("POST", 429, None, False),
        ("POST", 500, "1", False),
    ],
)
def test_which_failures_are_retried(method, status, retry_after, retried):
    assert _worth_retrying(method, ApiError.from_answer(status, b"<html>\n\xff", retry_after)) == retried


@pytest.mark.parametrize(
    ("owner", "step"), [(aiohttp.TCPConnector, "connect"), (aiohttp.http.StreamWriter, "write_headers")]
)
async def test_a_write_is_held_back_if_the_lease_runs_out_on_its_way(plane, monkeypatch, owner, step):
    original, done = getattr(owner, step), []

    async def slow_step(*arguments, **named):
        done.append(await original(*arguments, **named))
        return done[-1]

    def check():
        if done:
            raise NotLeader("too late")

    async with Client(load_credentials(plane.kubeconfig)) as client:
        with monkeypatch.context() as patch, pytest.raises(NotLeader):
            patch.setattr(owner, step, slow_step)
            client.before_write = check
            await client.request("POST", CONFIG_MAPS.path("default/"), {"metadata": {"name": "late"}})
        assert b'"late"' not in await client.request("GET", CONFIG_MAPS.path("default/"))
