"""Holds `drain --check` to real drains on generated clusters: `make drain ARGS="--seeds 3"`.

Each drain runs with --partial, so it goes ahead whatever the check said. Every other one is interrupted and run again.
"""

import argparse
import json
import signal
import sys
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from random import Random

from lab.churn.ledger import Ledger
from lab.churn.loop import Trial, bring_up
from lab.controlplane import ControlPlane, wait_for
from lab.generate import generate
from lab.programs import MissingProgram
from trimtab.objects.node import ZONE

_COLUMNS = ("seed", "nodes", "check", "moves", "stuck", "interrupted", "drain", "evicted", "left Pending", "agree")
_PODS_PER_NODE = 9


def _choices(zones: dict[str, str], random: Random) -> Iterator[list[str]]:
    """From easy to hard, so that both answers come up."""
    names = sorted(zones)
    for size in (1, 1, 2, len(names) // 3):
        yield sorted(random.sample(names, size))
    lost = random.choice(sorted(set(zones.values())))
    yield [name for name in names if zones[name] == lost]


def _trial(plane: ControlPlane, ledger: Ledger, nodes: list[str], stop: signal.Signals | None) -> tuple[object, ...]:
    command = ("drain", *nodes, f"--kubeconfig={plane.kubeconfig}", "--delete-emptydir-data")
    open_before = [name for name in nodes if not (plane.api.get("Node", name) or {})["spec"].get("unschedulable")]
    check, evicted, stranded = plane.trimtab(*command, "--check", "-o=json"), ledger.evicted, ledger.stranded
    check.wait()
    answer = json.JSONDecoder().raw_decode(check.log(), check.log().index("{"))[0]
    if interrupted := stop is not None and len(answer["moves"]) > 1:
        first = plane.trimtab(*command, "--partial", "--yes")
        first.wait_for_log("Evicted ")
        first.send(stop or signal.SIGINT)
        first.wait()
    drain = plane.trimtab(*command, "--partial", "--yes")
    finished = drain.wait(900) == 0
    wait_for(ledger.at_rest, "the cluster to come to rest", 900)
    pending = max(0, ledger.stranded - stranded)
    if not (agree := answer["safe"] == finished and not pending):
        print(drain.log(), file=sys.stderr)
    for name in open_before:
        plane.api.patch("Node", name, {"spec": {"unschedulable": False}})
    checked = ("yes" if answer["safe"] else "no", len(answer["moves"]), len(answer["stuck"]))
    how = stop.name if stop and interrupted else ""
    return len(nodes), *checked, how, "finished" if finished else "stuck", ledger.evicted - evicted, pending, agree


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lab.drain", description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, choices=range(1, 51), metavar="N", help="clusters to generate")
    parser.add_argument("--nodes", type=int, default=12, choices=range(6, 301), metavar="N")
    arguments = parser.parse_args()
    print(f"| {' | '.join(_COLUMNS)} |\n|{'---|' * len(_COLUMNS)}")
    stops, agreed = cycle((None, signal.SIGINT, None, signal.SIGKILL)), True
    for seed in range(1, arguments.seeds + 1):
        generated = generate(arguments.nodes, _PODS_PER_NODE, seed)
        zones = {node["metadata"]["name"]: node["metadata"]["labels"][ZONE] for node in generated.nodes}
        with ControlPlane() as plane:
            ledger = bring_up(plane, list(generated.objects()), Trial(Path()))
            for nodes in _choices(zones, Random(seed)):
                row = _trial(plane, ledger, nodes, next(stops))
                agreed &= bool(row[-1])
                print(f"| {' | '.join(map(str, (seed, *row)))} |", flush=True)
    sys.exit(not agreed)


if __name__ == "__main__":
    try:
        main()
    except (MissingProgram, TimeoutError) as error:
        sys.exit(f"error: {error}")
