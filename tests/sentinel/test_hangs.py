"""An API server that does not answer, a lock that is not released, and a password in a server's URL."""

import base64
import socket
import sys

import pytest

from lab.controlplane import free_port
from lab.controlplane.process import Process
from tests.sentinel.commands import audit, firing, sentinel
from tests.sentinel.scrapes import path_of
from trimtab.sentinel.archive import default_path, locked

# Far longer than any of this takes, and shorter than one unbounded request.
PATIENCE = 45


@pytest.fixture
def kubeconfig(save):
    def write(server):
        entries = {
            "clusters": [{"name": "c", "cluster": {"server": server}}],
            "users": [{"name": "c", "user": {}}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        }
        return save("kubeconfig", {"apiVersion": "v1", "kind": "Config", "current-context": "c", **entries})

    return write


@pytest.fixture
def start(tmp_path):
    started = []

    def run(*flags):
        command = [sys.executable, "-m", "trimtab", "sentinel", *flags, "--state", tmp_path / "a.db"]
        started.append(Process(command, tmp_path / "log"))
        return started[-1]

    yield run
    for process in started:
        process.kill()


def hang(handler):
    if handler.path == "/version":
        handler.answer(200, b'{"gitVersion": "v1.34.3"}')
    else:
        handler.server.closing.wait()


def test_a_hung_api_server_is_given_up_on_after_the_timeout(serve, kubeconfig, start):
    process = start("audit", "--kubeconfig", kubeconfig(serve(hang).url), "--timeout=200ms", "-o", "json")
    assert process.wait(PATIENCE) == 3 and "(--timeout)" in process.log()


def test_watch_stops_on_sigterm_while_the_api_server_hangs(serve, kubeconfig, start):
    server = serve(hang)
    process = start("watch", "--kubeconfig", kubeconfig(server.url), "--timeout=1h", "--secure-port=0")
    process.wait_until(lambda: server.requests, "a request")
    assert process.stop(PATIENCE) == 0


def test_watch_stops_on_sigterm_while_it_waits_for_the_lock(tmp_path, start):
    with locked(tmp_path / "a.db"):
        process = start("watch", "--metrics-url", path_of("11"), f"--secure-port={(port := free_port())}")

        def listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        process.wait_until(listening, "the status server")
        assert process.stop(PATIENCE) == 0


@pytest.mark.parametrize(
    "url",
    ["http://me:s3cret@{}", "ftp://me:s3cret@{}", "me:s3cret@{}", "http://me:s3cret/x@{}", "http://me:[s3cret]@{}"],
)
def test_a_password_in_the_servers_url_is_neither_printed_nor_archived(serve, kubeconfig, url):
    server = serve(b"<html>")
    result = sentinel("audit", "--kubeconfig", kubeconfig(url.format(server.url.removeprefix("http://"))), "-o", "json")
    assert result.exit_code == 3 and "s3cret" not in result.output
    assert b"s3cret" not in default_path().read_bytes()


def test_that_password_still_logs_in(serve, kubeconfig):
    server = serve(b"<html>")
    manifest = audit("--kubeconfig", kubeconfig(server.url.replace("//", "//me:s3%2Fcret@")))
    assert server.url in firing(manifest)["blind"]
    assert server.requests[0][1]["Authorization"] == f"Basic {base64.b64encode(b'me:s3/cret').decode()}"
