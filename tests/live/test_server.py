import os
import ssl

import aiohttp
import pytest

from lab.controlplane import free_port
from lab.controlplane.certificates import Authority
from trimtab.errors import InputError, TrimtabError
from trimtab.live.server import Serving, new_registry, serve_status


async def get(port, path, tls=False):
    async with aiohttp.request("GET", f"https://127.0.0.1:{port}{path}", ssl=tls) as response:
        return response.status, await response.text()


async def test_probes_and_metrics():
    serving = Serving("127.0.0.1", free_port())
    async with serve_status(serving, new_registry(), lambda: "still reading pods"):
        assert await get(serving.port, "/healthz") == (200, "ok")
        assert await get(serving.port, "/readyz") == (503, "still reading pods")
        assert (await get(serving.port, "/metrics"))[0] == 200
        with pytest.raises(TrimtabError, match=r"cannot listen on 127.0.0.1:\d+: Address already in use"):
            async with serve_status(serving, None):
                pass


async def test_a_renewed_certificate_is_served_without_a_restart(tmp_path):
    serving = Serving("127.0.0.1", free_port(), *Authority(tmp_path).issue("server"))
    async with serve_status(serving, None):
        renewed = Authority(tmp_path)
        os.utime(renewed.issue("server")[0], (1, 1))
        tls = ssl.create_default_context(cafile=renewed.ca_file)
        assert await get(serving.port, "/metrics", tls) == (404, "metrics are disabled")


async def test_a_key_of_another_certificate_is_refused(tmp_path):
    authority = Authority(tmp_path)
    serving = Serving("127.0.0.1", free_port(), authority.issue("a")[0], authority.issue("b")[1])
    with pytest.raises(InputError, match="not a matching pair"):
        async with serve_status(serving, None):
            pass
