"""What the long-running commands serve: the page's routes, and metrics."""

import json
import re
import shutil
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

from lab.controlplane import ControlPlane, Process, free_port
from lab.released.commands import NOW
from lab.released.facts import Facts, shape
from trimtab import testing

_SCENE = "api/scenes/0"
_REQUESTS: list[tuple[str, Any]] = [
    ("api/scenes", None),
    *((f"{_SCENE}/{read}", None) for read in ("status", "map", "node?name=tainted", "pods?text=web", "audits")),
    *((f"{_SCENE}/{question}", {"edits": {"weight/0/NodeAffinity": 3}}) for question in ("tuning", "plan")),
    *((f"{_SCENE}/explain", {"pod": f"default/{pod}"}) for pod in ("web-0", "urgent")),
    (f"{_SCENE}/simulation", {"cycles": 3}),
    ("api/vote/deploy", {}),
    ("api/vote", None),
    ("api/vote/clear", {}),
]
_EVERYWHERE = ("process_", "python_")  # the client library's own metrics


def routes(record: Path) -> Facts:
    inputs = record / "inputs"
    with tempfile.TemporaryDirectory() as folder:
        archive = shutil.copy(record / "stored/sentinel.db", folder)
        flags = [f"-f={inputs}/cluster.json", f"--policy-config-file={inputs}/policy.json", f"--archive={archive}"]
        command = [sys.executable, "-m", "trimtab", "ui", *flags, "--vote", "--port=0", f"--now={NOW}"]
        server = Process(command, Path(folder, "ui.log"))
        try:
            page, vote = server.wait_until(
                lambda: re.search(r"is at (\S+)\n.* at (\S+)\n", server.log()), "links"
            ).groups()
            yield from shape("POST ballot", json.loads(_fetch(f"{vote}ballot", {"node": "idle"})))
            yield from shape("GET ballot", json.loads(_fetch(f"{vote}ballot")))
            for path, body in _REQUESTS:
                yield from shape(f"{'GET' if body is None else 'POST'} {path}", json.loads(_fetch(page + path, body)))
            yield from (f"GET /{path}" for path in ("", "healthz", "api/vote/code.svg") if _fetch(page + path))
        finally:
            server.kill()


def _fetch(url: str, body: Any = None) -> bytes:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as response:
        return bytes(response.read())


def programs(record: Path, plane: ControlPlane) -> Facts:
    """The metrics of the three programs, and the hooks that the live scheduler calls."""
    inputs, connection = record / "inputs", f"--kubeconfig={plane.kubeconfig}"
    plane.load([*json.loads((inputs / "cluster.json").read_text())["items"], testing.pod("new", schedulerName="mine")])
    hooks = {"multiPoint": {"enabled": [{"name": "EveryHook"}]}, "bind": {"disabled": [{"name": "DefaultBinder"}]}}
    arguments = {"name": "EveryHook", "args": {"patience": "1h30m", "mood": "eager", "onlyZones": ["a"]}}
    profile = {"schedulerName": "mine", "plugins": hooks, "pluginConfig": [arguments]}
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    config = plane.write("scheduler", header | {"profiles": [profile]})
    policy = f"--policy-config-file={inputs}/policy.json"
    audited = f"--metrics-url={inputs}/later.prom", f"--state={plane.write('archive', 0)}.db", connection, policy
    for name, flags, sign in (
        ("descheduler", [connection, policy, "--dry-run", "--descheduling-interval=1h"], "loop_duration_seconds_count"),
        ("scheduler", [connection, f"--config={config}", f"--plugin={inputs}/every_hook.py"], "attempts_count 1"),
        ("sentinel", ["watch", *audited], "trimtab_sentinel_status{"),
    ):
        yield from (f"{name}: {fact}" for fact in _served_by(plane, [name, *flags], sign))


def _served_by(plane: ControlPlane, words: list[str], sign: str) -> Facts:
    port = free_port()
    process = plane.trimtab(*words, "--bind-address=127.0.0.1", f"--secure-port={port}")
    process.wait_until(lambda: sign in (plane.scrape(port) or ""), f"the metric {sign}")
    if words[0] == "scheduler":
        process.wait_for_log("called post_bind")
    yield from (f"GET {path}" for path in ("/healthz", "/readyz") if plane.scrape(port, path))
    for line in (plane.scrape(port) or "").splitlines():
        if line.startswith("# TYPE ") and not line[7:].startswith(_EVERYWHERE):
            yield line[7:]
        elif not line.startswith(("#", *_EVERYWHERE)):
            labels = sorted(re.findall(r'(\w+)="', line))
            yield from (f"{re.split('[{ ]', line)[0]} by {label}" for label in labels)
    yield from re.findall(r"called \w+", process.log())
    process.kill()
