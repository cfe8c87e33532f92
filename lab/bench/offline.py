"""The engine alone, with no control plane: decisions, loading and planning. Quick enough to profile."""

import gc
import json
import sys
import tempfile
import time
from collections.abc import Callable
from functools import reduce
from operator import or_
from pathlib import Path
from random import Random
from statistics import median
from typing import TypeVar

import msgspec

from lab.bench import scenarios
from lab.bench.devices import devices
from lab.bench.measure import run, say
from lab.generate import Generated
from lab.generate.cluster import decode_pod
from trimtab.cluster.loading import load_dumps
from trimtab.cluster.state import Cluster
from trimtab.objects.decoder import WIRE_TYPES, Decoder
from trimtab.objects.meta import WireObject
from trimtab.scheduling.engine import Engine

RECORDED = Path(__file__).parents[2] / "tests" / "data" / "conformance"
POLICY = RECORDED / "policies" / "usual-nodefit.yaml"
TRIMTAB = [sys.executable, "-m", "trimtab"]
T = TypeVar("T")
_ROUNDS = 5  # of which the median is given


def decisions(generated: Generated, pods: int) -> None:
    cluster, random = generated.cluster(), Random(1)
    for scenario in (
        scenarios.mixed(generated, cluster, pods, random),
        scenarios.different(generated, cluster, pods // 2, random),
        scenarios.storm(cluster, pods // 4, random),
        devices(generated.nodes, pods, random),
    ):
        seconds = median(_mean_decision(scenario, cluster.snapshot()) for _ in range(_ROUNDS))
        say(f"decision, {scenario.name}", f"{1e3 * seconds:.3f} ms")


def _mean_decision(scenario: scenarios.Scenario, cluster: Cluster) -> float:
    """In CPU time, from cold caches."""
    decoder, engine, spent = Decoder(), Engine(), 0.0
    for each in filter(None, map(decoder.convert, scenario.objects)):
        cluster.put(each)
    for manifest in scenario.running:
        cluster.put(decode_pod(manifest, decoder))
    pending = [decode_pod(manifest, decoder) for manifest in scenario.pending]
    gc.freeze()
    for pod in pending:
        began = time.process_time()
        decision = engine.decide(pod, cluster)
        spent += time.process_time() - began
        if decision.preemption:
            for victim in decision.preemption.victims:
                cluster.remove("Pod", victim.key)
            engine.assume(pod, decision.preemption.node, cluster)
        elif decision.node:
            engine.assume(pod, decision.node, cluster)
    gc.unfreeze()
    return spent / len(pending)


def files(generated: Generated) -> None:
    with tempfile.TemporaryDirectory() as folder:
        dump = Path(folder) / "dump.json"
        generated.write(dump)
        _reading("indented", dump)
        say("load alone (trimtab place)", run([*TRIMTAB, "place", "-f", dump]))
        _plan("plan, JSON", dump)
        dump.write_bytes(msgspec.json.format(dump.read_bytes(), indent=-1))
        _reading("compact", dump)


def _reading(layout: str, dump: Path) -> None:
    pairs = [(_cpu_seconds(_only_decode, dump), _cpu_seconds(load_dumps, [str(dump)])) for _ in range(_ROUNDS)]
    floor, ours = map(median, zip(*pairs, strict=True))
    size = f"{dump.stat().st_size / 1e6:,.0f} MB"
    say(f"reading {size} of {layout} JSON", f"{ours:.2f} CPU-s, {ours / floor:.2f}x msgspec's {floor:.2f}")


def yaml_file(generated: Generated) -> None:
    with tempfile.TemporaryDirectory() as folder:
        dump = Path(folder) / "dump.yaml"
        _write_yaml(generated, dump)
        _plan(f"plan, {dump.stat().st_size / 1e6:,.0f} MB of YAML", dump)


def start_up() -> None:
    small = [*TRIMTAB, "plan", "-f", str(RECORDED / "cluster-3" / "cluster.json.gz"), f"--policy-config-file={POLICY}"]
    for label, command in (("plan on 60 nodes", small), ("--help", [*TRIMTAB, "--help"])):
        say(label, sorted(run(command) for _ in range(_ROUNDS))[_ROUNDS // 2])


def _plan(label: str, dump: Path) -> None:
    cost = run([*TRIMTAB, "plan", "-f", dump, "--policy-config-file", POLICY, "-o", "json"], limit=3600)
    say(label, f"{cost}, {len(json.loads(cost.output)['moves']):,} moves")


def _cpu_seconds(work: Callable[[T], object], argument: T) -> float:
    gc.disable()
    began = time.process_time()
    result = work(argument)
    spent = time.process_time() - began
    del result
    gc.enable()
    return spent


def _only_decode(dump: Path) -> object:
    """The floor: one pass of msgspec over the file, into the same structs that trimtab starts from."""
    wires = WIRE_TYPES | {"DaemonSet": WireObject}
    tagged = [
        msgspec.defstruct(kind, [], bases=(wire,), tag_field="kind", tag=kind, frozen=True)
        for kind, wire in wires.items()
    ]
    whole = msgspec.defstruct("List", [("items", list[reduce(or_, tagged)])])  # type: ignore[misc]
    return msgspec.json.decode(dump.read_bytes(), type=whole)


def _write_yaml(generated: Generated, dump: Path) -> None:
    with dump.open("w") as file:
        file.write("apiVersion: v1\nitems:\n")
        file.writelines(f"- {_block(each, '  ')}" for each in generated.objects())
        file.write("kind: List\n")


def _block(value: object, indent: str) -> str:
    """YAML laid out as kubectl does, less the first line's indentation. PyYAML would take ten minutes a dump."""
    if value and isinstance(value, list):
        return indent.join(f"- {_block(each, indent + '  ')}" for each in value)
    if not (value and isinstance(value, dict)):
        return f"{json.dumps(value)}\n"
    entries = []
    for key, each in value.items():
        deeper = indent if isinstance(each, list) else indent + "  "
        gap = f"\n{deeper}" if each and isinstance(each, list | dict) else " "
        entries.append(f"{key}:{gap}{_block(each, deeper)}")
    return indent.join(entries)
