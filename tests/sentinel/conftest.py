import json
import os
import socket

import pytest
import yaml

from tests.sentinel.servers import Server
from trimtab.sentinel.notify import delivery

VARIABLES = {"MIN_SEVERITY"} | {
    "DESCHEDULER_URL",
    "SLACK_WEBHOOK_URL",
    "SENTINEL_WEBHOOK_URL",
    "ALERTMANAGER_URL",
    "SENTINEL_STATE",
}


@pytest.fixture
def serve():
    servers = []

    def start(*arguments, **options):
        servers.append(Server(*arguments, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def save(tmp_path):
    def write(name, *objects):
        (tmp_path / name).write_text(yaml.safe_dump_all(json.loads(json.dumps(objects))))
        return tmp_path / name

    return write


@pytest.fixture
def refusing_url():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def no_retry_pauses(monkeypatch):
    monkeypatch.setattr(delivery, "RETRY_PAUSES", (0, 0))


@pytest.fixture(autouse=True)
def no_real_sources_or_channels(monkeypatch):
    for name in list(os.environ):
        if name in VARIABLES or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
