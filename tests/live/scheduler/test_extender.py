import base64
import ssl

import aiohttp
import msgspec
import pytest

from lab.controlplane.certificates import Authority
from tests.live.scheduler.server import extender
from trimtab.errors import InputError
from trimtab.live.scheduler.extender import Extender, ExtenderError
from trimtab.scheduling.config_schema import ExtenderConfig, ExtenderTls


class Answer(msgspec.Struct):
    nodenames: tuple[str, ...] = ()
    failednodes: dict[str, str] = {}


async def ask(url, **config):
    async with aiohttp.ClientSession() as session:
        return await Extender(ExtenderConfig(url, **config)).call(session, "filter", {}, Answer)


async def test_field_names_are_read_in_any_case_and_node_names_as_they_are():
    with extender(filter=lambda _: {"NODENAMES": None, "failedNodes": {"Node-A": "Full"}}) as url:
        assert await ask(url + "/") == Answer((), {"Node-A": "Full"})


@pytest.mark.parametrize("answer", [(200, "<html>"), (200, ""), {"NodeNames": [1]}, [], (500, "oops")])
async def test_a_bad_answer_is_an_error_that_shows_no_password(answer):
    with extender(filter=lambda _: answer) as url, pytest.raises(ExtenderError, match="failed filter with") as failure:
        await ask(url.replace("//", "//user:secret@"))
    assert "secret" not in str(failure.value)


async def test_tls_in_both_directions(tmp_path):
    authority = Authority(tmp_path)
    (tmp_path / "other").mkdir()
    stranger = Authority(tmp_path / "other")
    cert, key = authority.issue("scheduler")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*authority.issue("extender"))
    tls.load_verify_locations(authority.ca_file)
    tls.verify_mode = ssl.CERT_REQUIRED
    files = {"cert_file": str(cert), "key_file": str(key)}
    parts = {"cert_data": cert, "key_data": key, "ca_data": authority.ca_file}
    inline = {name: base64.b64encode(file.read_bytes()).decode() for name, file in parts.items()}
    trusted = {"ca_file": str(authority.ca_file)}
    with extender(tls, filter=lambda _: {"NodeNames": ["a"]}) as url:
        for accepted in (files | trusted, inline, files):  # with no CA, enableHTTPS checks nothing
            assert (await ask(url, enable_https=True, tls_config=ExtenderTls(**accepted))).nodenames == ("a",)
        for refused in (trusted, files | {"ca_file": str(stranger.ca_file)}, inline | {"server_name": "wrong.example"}):
            with pytest.raises(ExtenderError):
                await ask(url, enable_https=True, tls_config=ExtenderTls(**refused))
        with pytest.raises(ExtenderError, match="certificate"):
            await ask(url, tls_config=ExtenderTls(**files))


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (ExtenderConfig("127.0.0.1:80"), "not an http or https address"),
        (ExtenderConfig("http://127.0.0.1:port"), "not an http or https address"),
        (ExtenderConfig("https://127.0.0.1", tls_config=ExtenderTls(ca_file="/missing/ca.pem")), "/missing/ca.pem"),
        (ExtenderConfig("https://127.0.0.1", tls_config=ExtenderTls(ca_data="bm8=")), "tlsConfig"),
    ],
)
def test_a_mistake_in_the_configuration_shows_at_the_start(config, words):
    with pytest.raises(InputError, match=words):
        Extender(config)
