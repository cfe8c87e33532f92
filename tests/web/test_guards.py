import pytest

from tests.web.scenes import scene
from trimtab.errors import InputError
from trimtab.web import serving
from trimtab.web.addresses import Listening, Room

TOKEN = "correct-horse-battery"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000"}, 200),  # through a port-forward
        ({"Host": "[::1]:9000", "Origin": "http://[::1]:9000"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.rebound.example"}, 403),
        ({"Host": "[oops"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
async def test_host_and_origin_are_checked_on_both_ports(served, http, headers, status):
    links = await served(scene(), room=Room())
    for url in (f"{links.page}api/scenes", f"{links.vote}ballot"):
        async with http.get(url, headers=headers) as response:
            assert response.status == status
            assert "default-src 'none'" in response.headers["Content-Security-Policy"]


async def test_a_form_cannot_post(served, http):
    links = await served(scene(), room=Room())
    async with http.post(f"{links.page}api/vote/deploy", data="{}") as response:
        assert response.status == 415


async def test_a_token_guards_everything_but_the_probe(served, http):
    page = (await served(scene(), token=TOKEN, room=Room())).page

    async def status(path, **headers):
        async with http.get(page + path, headers=headers) as response:
            return response.status

    for path in ("", "?token=wrong", "?token=é", "static/main.js", "api/scenes/0/map", "api/vote"):
        assert await status(path) == 401
    assert await status("healthz", Host="10.0.0.7:8340") == 200
    assert await status("api/scenes", Authorization=f"Bearer {TOKEN}", Host="trimtab.example") == 200
    assert await status(f"?token={TOKEN}") == 200
    assert await status("api/scenes") == 200
    assert await status("api/scenes", Origin="http://other.example") == 403


async def test_beyond_loopback_a_token_is_made_up(http, monkeypatch):
    serve = serving.serve
    monkeypatch.setattr(serving, "serve", lambda app, _, port, tls: serve(app, "127.0.0.1", port, tls))
    async with serving.serve_page([scene()], Listening("0.0.0.0")) as links:
        link = links.page.replace("localhost", "127.0.0.1")
        async with http.get(link.partition("?")[0]) as response:
            assert response.status == 401
        async with http.get(link) as response:
            assert response.status == 200 and "token" not in str(response.url)


@pytest.mark.parametrize("fields", [{"address": "0.0.0.0"}, {"url": "javascript:alert(1)"}, {"url": "http://"}])
def test_a_room_needs_an_address_that_a_phone_can_use(fields):
    with pytest.raises(InputError, match="--vote-url"):
        Room(**fields)
