"""Holds `drain --check` to real drains on generated clusters: `make drain ARGS="--seeds 3"`.

Each drain runs with --partial, so it goes ahead whatever the check said. Every other one is interrupted and run again.
The last of each cluster go in batches, and a stand-in for the cloud replaces each emptied node.
"""

import argparse
import json
import signal
import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain, cycle
from pathlib import Path
from random import Random

from lab.churn.ledger import Ledger
from lab.churn.loop import Trial, bring_up
from lab.controlplane import ControlPlane, Object, Process, wait_for
from lab.controlplane.cloud import Cloud
from lab.generate import generate
from lab.programs import MissingProgram
from trimtab.objects.node import ZONE

_COLUMNS = ("seed", "nodes", "batch", "check", "moves", "stuck", "interrupted", "drain", "evicted", "Pending", "agree")
_PODS_PER_NODE = 9
_BATCHES = (1, 2)


def _choices(zones: dict[str, str], random: Random) -> Iterator[list[str]]:
    """From easy to hard, so that both answers come up."""
    names = sorted(zones)
    for size in (1, 1, 2, len(names) // 3):
        yield sorted(random.sample(names, size))
    lost = random.choice(sorted(set(zones.values())))
    yield [name for name in names if zones[name] == lost]


def _check(plane: ControlPlane, *command: str) -> Object:
    check = plane.trimtab(*command, "--check", "-o=json")
    check.wait()
    answer: Object = json.JSONDecoder().raw_decode(check.log(), check.log().index("{"))[0]
    return answer


def _pool(plane: ControlPlane, ledger: Ledger, batch: int) -> list[str]:
    """Some nodes that can be replaced. The spare nodes that the check asks for are added, to see that they do."""
    flags = f"--batch={batch}", f"--kubeconfig={plane.kubeconfig}", "--delete-emptydir-data"
    names = [node["metadata"]["name"] for node in plane.api.list("Node") if not node["spec"].get("unschedulable")]
    free = [name for each in _check(plane, "drain", *names, *flags)["batches"] for name in each]
    pool = sorted((free or names)[-2 - batch :])
    for number, like in enumerate(_check(plane, "drain", *pool, *flags)["spare"]["like"]):
        Cloud(plane, plane.folder / "orders").add(like, f"spare-{batch}-{number}")
    wait_for(ledger.at_rest, "the cluster to come to rest", 900)
    return pool


def _log_so_far(drain: Process, cloud: Cloud) -> str:
    cloud.act()
    return drain.log()


def _trial(
    plane: ControlPlane, ledger: Ledger, nodes: list[str], batch: int, stop: signal.Signals | None
) -> tuple[object, ...]:
    cloud = Cloud(plane, plane.folder / "orders")
    command: tuple[str, ...] = ("drain", *nodes, f"--kubeconfig={plane.kubeconfig}", "--delete-emptydir-data")
    command += (f"--batch={batch}", cloud.flag, "--timeout=3m") if batch else ()
    open_before = [name for name in nodes if not (plane.api.get("Node", name) or {})["spec"].get("unschedulable")]
    answer, evicted, stranded = _check(plane, *command), ledger.evicted, ledger.stranded
    if interrupted := stop is not None and len(answer["moves"]) > 1:
        first = plane.trimtab(*command, "--partial", "--yes")
        first.wait_until(lambda: "Evicted " in _log_so_far(first, cloud), "an eviction")
        first.send(stop or signal.SIGINT)
        first.wait()
    drain = plane.trimtab(*command, "--partial", "--yes")
    wait_for(lambda: _log_so_far(drain, cloud) and not drain.running, "the drain to end", 900)
    finished = drain.wait() == 0
    cloud.act()
    wait_for(ledger.at_rest, "the cluster to come to rest", 900)
    pending = max(0, ledger.stranded - stranded)
    if not (agree := answer["safe"] == finished and not pending):
        print(drain.log(), file=sys.stderr)
    for name in set(open_before) - set(cloud.orders):
        plane.api.patch("Node", name, {"spec": {"unschedulable": False}})
    checked = ("yes" if answer["safe"] else "no", len(answer["moves"]), len(answer["stuck"]))
    how = stop.name if stop and interrupted else ""
    ended = "finished" if finished else "stuck"
    return len(nodes), batch or "", *checked, how, ended, ledger.evicted - evicted, pending, agree


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lab.drain", description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, choices=range(1, 51), metavar="N", help="clusters to generate")
    parser.add_argument("--nodes", type=int, default=12, choices=range(6, 301), metavar="N")
    parser.add_argument("--only-batches", action="store_true", help="leave out the drains that go all at once")
    arguments = parser.parse_args()
    print(f"| {' | '.join(_COLUMNS)} |\n|{'---|' * len(_COLUMNS)}")
    stops, agreed = cycle((None, signal.SIGINT, None, signal.SIGKILL)), True
    for seed in range(1, arguments.seeds + 1):
        generated = generate(arguments.nodes, _PODS_PER_NODE, seed)
        zones = {node["metadata"]["name"]: node["metadata"]["labels"][ZONE] for node in generated.nodes}
        with ControlPlane() as plane:
            ledger = bring_up(plane, list(generated.objects()), Trial(Path()))
            at_once = () if arguments.only_batches else ((nodes, 0) for nodes in _choices(zones, Random(seed)))
            pools = zip(map(partial(_pool, plane, ledger), _BATCHES), _BATCHES, strict=True)
            for nodes, batch in chain(at_once, pools):
                row = _trial(plane, ledger, nodes, batch, next(stops))
                agreed &= bool(row[-1])
                print(f"| {' | '.join(map(str, (seed, *row)))} |", flush=True)
    sys.exit(not agreed)


if __name__ == "__main__":
    try:
        main()
    except (MissingProgram, TimeoutError) as error:
        sys.exit(f"error: {error}")
