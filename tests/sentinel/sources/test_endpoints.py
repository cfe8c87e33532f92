import gzip
import socket
from dataclasses import replace

import pytest

from lab.controlplane.certificates import Authority
from tests.sentinel.scrapes import START, real
from trimtab.sentinel.sources import http
from trimtab.sentinel.sources.access import Access
from trimtab.sentinel.sources.metrics import MetricsSource


async def look(url, **access):
    return await MetricsSource([url], access=Access(**access)).read(None, START)


@pytest.mark.parametrize(("suffix", "path"), [("", "/metrics"), ("/", "/metrics"), ("/a/stats?x=1", "/a/stats?x=1")])
async def test_a_base_url_or_a_full_one(serve, suffix, path):
    server = serve(real("02"))
    assert (await look(server.url + suffix)).readings[0].cycles == 1
    assert server.requests[0][0] == path


async def test_a_compressed_answer(serve):
    server = serve(lambda handler: handler.answer(200, gzip.compress(real("03")), {"Content-Encoding": "gzip"}))
    assert (await look(server.url)).readings[0].cycles == 4


async def test_every_replica_behind_a_name_is_scraped(serve, monkeypatch):
    standby = serve(real("06"))
    try:
        leader = serve(real("02"), address=("127.0.0.2", standby.server_port))
    except OSError:
        pytest.skip("this system has one loopback address")
    answer = [(socket.AF_INET, 1, 6, "", (host, standby.server_port)) for host in ("127.0.0.2", "127.0.0.1")]
    monkeypatch.setattr(http.socket, "getaddrinfo", lambda *_, **__: answer)
    view = await look(f"http://descheduler.test:{standby.server_port}")
    assert [reading.working for reading in view.readings] == [False, True]
    assert leader.requests[0][1]["Host"] == f"descheduler.test:{standby.server_port}"


async def test_tls_failures_name_the_flag_that_fixes_them(serve, tmp_path):
    authority = Authority(tmp_path)
    secure, plain = serve(real("02"), tls=authority.issue("descheduler")), serve(real("02"))
    assert "--insecure-skip-tls-verify" in (await look(secure.url)).failures[0]
    assert "--tls-server-name" in (await look(secure.url, ca_file=authority.ca_file, server_name="other")).failures[0]
    assert "--metrics-url with https://" in (await look(secure.url.replace("https", "http"))).failures[0]
    assert "--metrics-url with http://" in (await look(plain.url.replace("http", "https"))).failures[0]
    assert (await look(secure.url, skip_verify=True)).readings
    assert (await look(secure.url, ca_file=authority.ca_file, server_name="localhost")).readings


async def test_the_token_is_read_anew_and_never_follows_a_redirect(serve, tmp_path):
    elsewhere = serve(real("02"))
    server = serve(lambda handler: handler.answer(302, b"", {"Location": elsewhere.url}))
    source = MetricsSource([server.url], access=Access(token_file=tmp_path / "token"))
    for token in ("one", "two"):
        (tmp_path / "token").write_text(f"{token}\n")
        assert "redirects are not followed" in (await source.read(None, START)).failures[0]
        assert server.requests[-1][1]["Authorization"] == f"Bearer {token}"
    assert not elsewhere.requests
    gone = replace(source, access=Access(token_file=tmp_path / "gone"))
    assert "--bearer-token-file" in (await gone.read(None, START)).failures[0]


async def test_a_password_or_query_is_not_shown(serve):
    view = await look(serve(status=503).url.replace("//", "//me:hunter2@") + "/metrics?key=hunter2")
    assert "HTTP 503" in view.failures[0] and "hunter2" not in view.failures[0]
