import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from trimtab.errors import InputError
from trimtab.kube import credentials as module
from trimtab.kube.client import Client
from trimtab.kube.credentials import load_credentials
from trimtab.kube.errors import ApiError, CredentialsError, Unreachable

REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}


async def who(client):
    answer = await client.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", REVIEW, retries=0)
    return json.loads(answer)["status"]["userInfo"]["username"]


async def who_is(kubeconfig):
    async with Client(load_credentials(kubeconfig)) as client:
        return await who(client)


def plugin(script):
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script]}}


def exec_answer(**status):
    return json.dumps({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status})


def config(path, context, user=None):
    entries = {
        "clusters": [{"name": context, "cluster": {"server": "https://127.0.0.1:1"}}],
        "users": [{"name": context, "user": user or {"token": "hush"}}],
        "contexts": [{"name": context, "context": {"cluster": context, "user": context}}],
    }
    path.write_text(json.dumps({"current-context": context, **entries}))
    return path


async def test_client_certificate(plane):
    cert, key = plane.authority.issue("certified")
    assert (
        await who_is(plane.write_kubeconfig({"client-certificate": cert.name, "client-key": key.name})) == "certified"
    )


async def test_impersonation_is_honoured(plane):
    assert await who_is(plane.write_kubeconfig({"token": plane.token, "as": "viewer"})) == "viewer"


async def test_a_rotated_token_file_is_read_again_when_the_old_token_is_refused(plane, tmp_path):
    token = tmp_path / "token"
    token.write_text("expired\n")
    async with Client(load_credentials(plane.write_kubeconfig({"tokenFile": str(token)}))) as client:
        with pytest.raises(ApiError, match="rejected the credentials"):
            await who(client)
        token.write_text(plane.token + "\n")
        assert await who(client) == "admin"


async def test_an_exec_plugin_runs_once_even_near_its_expiry(plane, tmp_path):
    soon = (datetime.now(UTC) + timedelta(minutes=4)).strftime("%Y-%m-%dT%H:%M:%SZ")
    answer = exec_answer(token=plane.token, expirationTimestamp=soon)
    kubeconfig = plane.write_kubeconfig(plugin(f"echo run >> {tmp_path}/runs; echo '{answer}'"))
    async with Client(load_credentials(kubeconfig)) as client:
        assert [await who(client) for _ in range(3)] == ["admin"] * 3
    assert (tmp_path / "runs").read_text() == "run\n"


async def test_an_exec_plugin_may_give_a_certificate(plane, tmp_path):
    cert, key = plane.authority.issue("plugged")
    (tmp_path / "answer").write_text(exec_answer(clientCertificateData=cert.read_text(), clientKeyData=key.read_text()))
    assert await who_is(plane.write_kubeconfig(plugin(f"cat {tmp_path}/answer"))) == "plugged"


def test_a_failing_exec_plugin_is_an_error(tmp_path):
    with pytest.raises(CredentialsError, match=r"plugin .* failed: .*please log in"):
        load_credentials(config(tmp_path / "config", "a", plugin("echo please log in >&2; exit 1")))


async def test_inside_a_cluster(plane, tmp_path, monkeypatch):
    (tmp_path / "token").write_text(plane.token_for("shop/robot"))
    (tmp_path / "namespace").write_text("shop")
    (tmp_path / "ca.crt").write_text(plane.authority.ca_file.read_text())
    monkeypatch.setattr(module, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(plane.port))
    assert await who_is(None) == "system:serviceaccount:shop:robot"


async def test_the_server_must_prove_its_name(plane):
    user = {"token": plane.token}
    assert await who_is(plane.write_kubeconfig(user, {"tls-server-name": "localhost"})) == "admin"
    with pytest.raises(Unreachable, match="certificate is not trusted"):
        await who_is(plane.write_kubeconfig(user, {"tls-server-name": "other.example"}))


async def test_through_a_proxy(plane):
    tunnels = []

    async def copy(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def tunnel(reader, writer):
        tunnels.append((await reader.readuntil(b"\r\n\r\n")).split()[:2])
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        answers, requests = await asyncio.open_connection("127.0.0.1", plane.port)
        await asyncio.gather(copy(reader, requests), copy(answers, writer), return_exceptions=True)

    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as proxy:
        url = f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        assert await who_is(plane.write_kubeconfig({"token": plane.token}, {"proxy-url": url})) == "admin"
    assert tunnels == [[b"CONNECT", f"127.0.0.1:{plane.port}".encode()]]


def test_the_first_file_in_kubeconfig_names_the_context(tmp_path, monkeypatch):
    files = config(tmp_path / "a", "staging"), tmp_path / "absent", config(tmp_path / "b", "production")
    monkeypatch.setenv("KUBECONFIG", ":".join(map(str, files)))
    assert load_credentials().context == "staging"
    assert load_credentials(context="production").context == "production"


def test_switching_context_does_not_move_a_running_program(tmp_path):
    file = config(tmp_path / "config", "staging")
    credentials = load_credentials(file)
    file.write_text(file.read_text().replace('"current-context": "staging"', '"current-context": "production"'))
    assert credentials.reload().context == "staging"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("users:\n- token: hush\n  : [", "not valid YAML at line 3"),
        ("[1, 2]", "cannot use kubeconfig"),
        ("contexts: [{name: a}]", "has no current context; its contexts are: a"),
        ("current-context: b\ncontexts: [{name: a}]", "has no context b"),
        (
            "current-context: a\ncontexts: [{name: a, context: {cluster: c, user: u}}]\nusers: [{name: u, x: hush}]",
            "key",
        ),
    ],
)
def test_a_bad_kubeconfig_is_named_and_its_secrets_are_not(tmp_path, text, message):
    (tmp_path / "config").write_text(text)
    with pytest.raises(InputError, match=message) as raised:
        load_credentials(tmp_path / "config")
    assert "hush" not in str(raised.value)


def test_no_kubeconfig_at_all():
    with pytest.raises(InputError, match="no cluster to connect to"):
        load_credentials()


@pytest.mark.parametrize(
    ("no_proxy", "proxied"), [("", True), ("192.0.2.0/24", False), ("192.0.2.7", False), ("10.0.0.0/8,.example", True)]
)
def test_no_proxy_takes_address_ranges(tmp_path, monkeypatch, no_proxy, proxied):
    file = config(tmp_path / "config", "a")
    file.write_text(file.read_text().replace("127.0.0.1", "192.0.2.7"))
    monkeypatch.setenv("https_proxy", "127.0.0.1:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert load_credentials(file).proxy == ("http://127.0.0.1:3128" if proxied else None)
