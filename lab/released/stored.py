"""Files that the release wrote, and what a later version finds in them."""

import json
import re
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import trimtab
from lab.controlplane import ControlPlane
from lab.released.commands import printed
from lab.released.facts import Facts, values
from trimtab import testing

_COUNTS = ("status", "pods_evicted", "eviction_errors", "evictions_by_strategy", "counted_since", "first_audit")
_STATE = "kube-system/trimtab-descheduler"
_DUPLICATES = {
    "name": "p",
    "pluginConfig": [{"name": "RemoveDuplicates"}],
    "plugins": {"balance": {"enabled": ["RemoveDuplicates"]}},
}


def write(record: Path, plane: ControlPlane) -> None:
    inputs, stored = record / "inputs", record / "stored"
    stored.mkdir()
    _audit(record, "missing.prom", "00:00", "--state", stored / "sentinel.db")
    _audit(record, "earlier.prom", "00:20", "--state", stored / "sentinel.db")
    (stored / "sentinel.db.lock").unlink()
    state = _audit(record, "earlier.prom", "00:20", "--state-json={}")["state"]
    (stored / "state.json").write_text(json.dumps(state, indent=1) + "\n")

    plane.load(json.loads((inputs / "cluster.json").read_text())["items"])
    _run(plane, "snapshot", str(stored / "snapshot.json"))
    plane.reset()

    # A scheduler that puts every pod back on `a` makes the descheduler miss, and back off.
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    only_a = {"addedAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    _load_duplicates(plane)
    plane.start_controllers(["replicaset"])
    plane.start_scheduler({"profiles": [{"pluginConfig": [{"name": "NodeAffinity", "args": only_a}]}]})
    plane.start_kubelets()
    _deschedule(plane)
    (stored / "backoff.json").write_text(json.dumps((plane.api.get("ConfigMap", _STATE) or {})["data"]) + "\n")
    plane.reset()


def files(record: Path) -> Facts:
    stored = record / "stored"
    with tempfile.TemporaryDirectory() as folder:
        archive = shutil.copy(stored / "sentinel.db", folder)
        yield from values("history", printed("sentinel", "history", "--state", archive))
        for name, flag in (
            ("archive", f"--state={archive}"),
            ("state", f"--state-json={(stored / 'state.json').read_text()}"),
        ):
            manifest = _audit(record, "later.prom", "00:40", flag)
            yield from values(f"the next audit on the {name}", {key: manifest[key] for key in _COUNTS})
        yield from values("history afterwards", printed("sentinel", "history", "--state", archive)[:2])
    cluster = trimtab.load_dump(stored / "snapshot.json")
    for node in cluster.nodes.values():
        yield from values(f"snapshot.{node.key}", [dict(node.labels), dict(node.allocatable), len(node.taints)])
    for pod in cluster.pods.values():
        yield from values(f"snapshot.{pod.key}", [pod.node_name, pod.ready, pod.priority, dict(pod.requests.wanted)])
    for skip in trimtab.plan(cluster, record / "inputs/policy.json").skipped:
        yield from [f"snapshot: a budget keeps {skip.pod}"] * (skip.code == "DisruptionBudget")


def backoff(record: Path, plane: ControlPlane) -> Facts:
    """The wait has long run out, so its year is put off."""
    data = json.loads(re.sub(r"\d{4}(?=-\d\d-\d\dT)", "2999", (record / "stored/backoff.json").read_text()))
    namespace, name = _STATE.split("/")
    metadata = {"namespace": namespace, "name": name}
    plane.api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    _load_duplicates(plane)
    yield from ["the workload backs off"] * ("BackingOff" in _deschedule(plane))
    yield f"{sum('deletionTimestamp' not in pod['metadata'] for pod in plane.api.list('Pod'))} pods stay"


def _audit(record: Path, scrape: str, time: str, *flags: object) -> dict[str, object]:
    with chdir(record / "inputs"):  # the archive keeps the scrape's path
        return dict(printed("sentinel", "audit", "--metrics-url", scrape, f"--now=2026-01-01T{time}:00Z", *flags))


def _load_duplicates(plane: ControlPlane) -> None:
    plane.load([testing.node("a"), testing.node("b"), *testing.workload("web", ["a", "a", "a"])])


def _deschedule(plane: ControlPlane) -> str:
    policy = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [_DUPLICATES]}
    return _run(plane, "descheduler", f"--policy-config-file={plane.write('policy', policy)}", "--secure-port=0")


def _run(plane: ControlPlane, *words: str) -> str:
    process = plane.trimtab(*words, f"--kubeconfig={plane.kubeconfig}")
    if process.wait() not in (0, 1):
        raise AssertionError(process.log())
    return process.log()
