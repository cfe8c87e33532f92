"""Certificates, OIDC and credential plugins, where Python's defaults differ from kubectl."""

import base64
import json
import os
import pty
import socket
import ssl
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs

import pytest
import yaml

from lab.controlplane.certificates import Authority
from tests.kube.test_credentials import config, exec_answer, plugin
from trimtab.kube.client import Client
from trimtab.kube.credentials import load_credentials
from trimtab.kube.errors import CredentialsError
from trimtab.live.moves.usage import _trusted
from trimtab.live.scheduler.extender import ExtenderTls, _tls_context
from trimtab.sentinel.sources.access import Access


def jwt(seconds_left):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": int(time.time()) + seconds_left}).encode())
    return f"head.{claims.decode().rstrip('=')}.signature"


@pytest.fixture
def issuer(tmp_path):
    """An OIDC issuer whose certificate is from an intermediate. It takes each refresh token once."""
    for name in ("root", "branch"):
        (tmp_path / name).mkdir()
    root = Authority(tmp_path / "root")
    branch = Authority(tmp_path / "branch", root)
    state = SimpleNamespace(ca=branch.ca_file, root=root.ca_file, requests=[], token=jwt(3600))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append("discovery")
            self.answer({"token_endpoint": state.endpoint})

        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            state.requests += form["refresh_token"]
            self.answer({"id_token": state.token, "access_token": "x", "refresh_token": form["refresh_token"][0] + "+"})

        def answer(self, body):
            self.send_response_only(200)
            self.send_header("Content-Length", str(len(data := json.dumps(body).encode())))
            self.end_headers()
            self.wfile.write(data)

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    cert, key = branch.issue("issuer")
    cert.write_text(cert.read_text() + branch.ca_file.read_text())
    tls.load_cert_chain(cert, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        state.port, state.url = server.server_port, f"https://127.0.0.1:{server.server_port}"
        state.endpoint = f"{state.url}/token"
        yield state
        server.shutdown()


def trusting(tmp_path, ca):
    file = config(tmp_path / "config", "a")
    file.write_text(file.read_text().replace('"server"', f'"certificate-authority": "{ca}", "server"'))
    return load_credentials(file)


CLIENTS = {
    "API server": lambda folder, ca: trusting(folder, ca).tls,
    "extender": lambda folder, ca: _tls_context(ExtenderTls(ca_file=str(ca)), True),
    "the policy's Prometheus": lambda folder, ca: _trusted(Client(trusting(folder, ca))),
    "the sentinel's sources": lambda folder, ca: Access(ca_file=ca).tls(),
}


@pytest.mark.parametrize("client", CLIENTS)
def test_an_intermediate_is_trusted_without_its_root_and_a_stranger_is_not(issuer, tmp_path, client):
    def shake_hands(ca):
        with socket.create_connection(("127.0.0.1", issuer.port)) as plain:
            CLIENTS[client](tmp_path, ca).wrap_socket(plain, server_hostname="127.0.0.1").close()

    shake_hands(issuer.ca)
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands(Authority(tmp_path).ca_file)


def oidc(tmp_path, issuer, trusted=True, seconds_left=-60):
    settings = {"idp-issuer-url": issuer.url, "client-id": "c", "client-secret": "s", "refresh-token": "first"}
    settings |= {"id-token": jwt(seconds_left)} | ({"idp-certificate-authority": str(issuer.root)} if trusted else {})
    return config(tmp_path / "config", "a", {"auth-provider": {"name": "oidc", "config": settings}})


def test_an_issuer_that_is_not_trusted_is_asked_nothing(issuer, tmp_path):
    with pytest.raises(CredentialsError, match=r"(?i)certificate.verify.failed"):
        load_credentials(oidc(tmp_path, issuer, trusted=False))
    assert issuer.requests == []


def test_a_refresh_token_is_never_sent_in_the_clear(issuer, tmp_path):
    issuer.endpoint = issuer.endpoint.replace("https:", "http:")
    with pytest.raises(CredentialsError, match="unknown url type: http"):
        load_credentials(oidc(tmp_path, issuer))


@pytest.mark.parametrize("write", [json.dumps, lambda document: f"# mine\n{yaml.safe_dump(document)}"])
def test_a_replaced_refresh_token_is_saved_and_nothing_else_changes(issuer, tmp_path, write):
    file, link = oidc(tmp_path, issuer), tmp_path / "link"
    file.write_text(before := write(json.loads(file.read_text())))
    file.chmod(0o640)
    link.symlink_to(file)
    assert load_credentials(link).reload().headers == (("Authorization", f"Bearer {issuer.token}"),)
    assert (file.read_text(), file.stat().st_mode & 0o777) == (before.replace("first", "first+"), 0o640)
    load_credentials(link)
    assert issuer.requests == ["discovery", "first", "discovery", "first+"]


def test_while_kubectl_holds_the_kubeconfig_renewed_tokens_are_kept_in_memory(issuer, tmp_path, caplog):
    file, lasting, lock = oidc(tmp_path, issuer), issuer.token, tmp_path / "config.lock"
    lock.touch()
    before, issuer.token = file.read_bytes(), jwt(1)
    credentials = load_credentials(file)
    issuer.token = lasting
    assert credentials.reload().reload().headers == (("Authorization", f"Bearer {lasting}"),)
    assert issuer.requests == ["discovery", "first", "discovery", "first+"]
    assert (file.read_bytes(), lock.exists()) == (before, True)
    assert "cannot be saved" in caplog.text


def test_a_token_that_still_holds_is_not_renewed(issuer, tmp_path):
    assert load_credentials(oidc(tmp_path, issuer, seconds_left=120)).headers
    assert issuer.requests == []


@pytest.fixture
def terminal():
    ends = pty.openpty()
    yield ends
    for end in ends:
        os.close(end)


def snapshot(tmp_path, script, **streams):
    file = config(tmp_path / "config", "a", plugin(script))
    command = [sys.executable, "-m", "trimtab", "snapshot", f"--kubeconfig={file}"]
    return subprocess.Popen(command, **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE} | streams)


def test_a_prompt_is_seen_and_answered_when_the_output_is_piped(tmp_path, terminal):
    keyboard, stdin = terminal
    script = f"printf 'Code: ' >&2; read c; echo $c $KUBERNETES_EXEC_INFO > typed; echo '{exec_answer(token='t')}'"
    with snapshot(tmp_path, script, stdin=stdin, stderr=subprocess.PIPE) as process:
        (impatience := threading.Timer(30, os.write, (keyboard, b"too late\n"))).start()
        prompt = process.stderr.read(6)
        impatience.cancel()
        os.write(keyboard, b"1234\n")
        process.communicate()
    code, question = (tmp_path / "typed").read_text().split(" ", 1)
    assert (prompt, code, json.loads(question)["spec"]) == (b"Code: ", "1234", {"interactive": True})


def test_a_plugin_that_fails_on_a_terminal_is_named_with_its_exit_code(tmp_path, terminal):
    screen, tty = terminal
    with snapshot(tmp_path, "echo log in first >&2; exit 7", stdout=tty, stderr=tty) as process:
        assert process.wait() == 1
    shown = " ".join(os.read(screen, 4096).decode().split())
    assert "log in first" in shown and "sh exited with code 7" in shown


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"command": "./absent", "installHint": "Get it from IT."}, "cannot run ./absent: No such .* Get it from IT"),
        ({"interactiveMode": "Always"}, "not a terminal"),
        ({"command": None}, "has no command"),
        ({"args": ["-c", "echo hush"]}, "printed no ExecCredential"),
        ({"args": ["-c", f"echo '{exec_answer()}'"]}, "neither a token"),
        ({"apiVersion": "client.authentication.k8s.io/v1beta1"}, "answered in .*/v1, not"),
    ],
)
def test_each_failure_of_a_plugin_names_its_cause(tmp_path, monkeypatch, change, cause):
    monkeypatch.setattr(os, "isatty", lambda _: False)
    user = {"exec": plugin(f"echo '{exec_answer(token='hush')}'")["exec"] | change}
    with pytest.raises(CredentialsError, match=cause) as raised:
        load_credentials(config(tmp_path / "config", "a", user))
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize("text", ["", "\n# nothing yet\n"])
def test_an_empty_file_in_kubeconfig_is_passed_over(tmp_path, monkeypatch, text):
    (tmp_path / "empty").write_text(text)
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path / 'empty'}:{config(tmp_path / 'config', 'staging')}")
    assert load_credentials().reload().context == "staging"
