"""Commands whose output cannot be written."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sentinel.commands import history
from tests.sentinel.conftest import no_real_sources_or_channels, serve  # noqa: F401
from tests.sentinel.scrapes import exposition

CLUSTER = str(Path(__file__).parents[2] / "examples" / "drifted" / "cluster.yaml")
FULL = "error: cannot write to standard output: no space left on device\n"
WRITERS = [
    ["--help"],
    ["--version"],  # so short that only the last flush fails
    ["plugins"],
    ["plan", "-f", CLUSTER, "-o", "html"],
    ["ui", "-f", CLUSTER, "--port", "0"],
]
TALKER = """
import trimtab

print("loading", flush=True)

class Talker(trimtab.SchedulerPlugin):
    def filter_node(self, pod, node, cluster):
        return None
"""


@pytest.fixture
def full():
    if not os.path.exists("/dev/full"):
        pytest.skip("there is no /dev/full")
    with open("/dev/full", "w") as device:
        yield device


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def trimtab(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, unbuffered="", **more):
    command, env = [sys.executable, "-m", "trimtab", *arguments], os.environ | {"PYTHONUNBUFFERED": unbuffered}
    return subprocess.run(command, stdout=stdout, stderr=stderr, text=True, env=env, timeout=60, **more)


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("arguments", WRITERS, ids=lambda arguments: arguments[0])
def test_a_full_disk_is_one_error_line(full, arguments, unbuffered):
    done = trimtab(*arguments, stdout=full, unbuffered=unbuffered)
    assert (done.returncode, done.stderr) == (1, FULL)


def test_a_closed_descriptor_is_one_error_line():
    done = trimtab("plugins", preexec_fn=lambda: os.close(1))
    assert (done.returncode, done.stderr) == (1, "error: cannot write to standard output: bad file descriptor\n")


def test_a_failure_of_standard_error_keeps_the_exit_code(full):
    assert trimtab("plan", "-f", "absent.yaml", stderr=full).returncode == 2


def test_another_os_error_is_not_blamed_on_the_output():
    code = "import trimtab.cli.app as cli, os; cli.app = lambda: os.write(999, b'x'); cli.main()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "Bad file descriptor" in done.stderr and "standard output" not in done.stderr


@pytest.mark.parametrize("arguments", WRITERS, ids=lambda arguments: arguments[0])
def test_a_closed_pipe_is_a_quiet_141(closed_pipe, arguments):
    done = trimtab(*arguments, stdout=closed_pipe)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.parametrize("output", ["table", "json", "kestra"])
@pytest.mark.parametrize(("target", "code"), [("full", 3), ("closed_pipe", 141)])
def test_an_audit_without_output_still_archives_and_notifies(request, monkeypatch, tmp_path, target, code, output):
    start, broken = request.getfixturevalue("serve"), request.getfixturevalue(target)
    source, hook = start(exposition(30, 1)), start()
    monkeypatch.setenv("SENTINEL_WEBHOOK_URL", hook.url)
    plugin = tmp_path / "talker.py"
    plugin.write_text(TALKER)
    flags = ["--metrics-url", source.url, "-f", CLUSTER, "--plugin", plugin, "-o", output]
    warns_first = ["--slack-channel", "#sre"]
    assert trimtab("sentinel", "audit", *flags, *warns_first, stdout=broken, stderr=broken).returncode == code
    assert [each["status"] for each in history()] == [post["status"] for post in hook.posts] == ["ALERT"]
