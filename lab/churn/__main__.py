"""Runs a descheduler in a closed loop with real controllers and a real scheduler, and counts what comes of it."""

import argparse
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from lab.churn.loop import Result, Trial, run
from lab.controlplane import ControlPlane, Object, read_objects
from lab.generate import generate
from lab.programs import MissingProgram
from trimtab.descheduling.measures.disorder import Disorder

DATA = Path(__file__).parents[2] / "tests/data/conformance"
_PODS_PER_NODE = 9  # As in the three recorded clusters.
_COLUMNS = (
    *("cluster", "evictions by cycle", "total", "came back", "left Pending", "preempted", "misses"),
    *("violations", "duplicates", "excess", "longest cycle"),
)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m lab.churn", description=__doc__)
    add = parser.add_argument
    add("dumps", nargs="*", type=_file, help="clusters to run on (default: the three in tests/data/conformance)")
    add("--generate", type=int, action="append", default=[], metavar="NODES", help="a generated cluster; repeatable")
    add("--seed", type=int, default=1, help="for generated clusters")
    add("--descheduler", type=_program, metavar="PATH", help="run this program in place of trimtab")
    add("--scheduler", choices=("kube-scheduler", "trimtab"), default="kube-scheduler")
    add("--policy", type=_file, default=DATA / "policies/usual-nodefit.yaml")
    add("--cycles", type=int, default=5, choices=range(1, 101), metavar="N")
    add("--logs", type=Path, metavar="FILE", help="append the descheduler's output to this file")
    return parser.parse_args()


def _file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a file")
    return Path(text).resolve()


def _program(text: str) -> Path:
    if not (found := shutil.which(text)):
        raise argparse.ArgumentTypeError(f"{text} is not a program")
    return Path(found).resolve()


def _clusters(arguments: argparse.Namespace) -> Iterator[tuple[str, list[Object]]]:
    for dump in arguments.dumps or ([] if arguments.generate else sorted(DATA.glob("cluster-*/cluster.json.gz"))):
        yield dump.parent.name if dump.name.startswith("cluster.") else dump.name, read_objects(dump)
    for nodes in arguments.generate:
        yield f"{nodes} nodes, seed {arguments.seed}", list(generate(nodes, _PODS_PER_NODE, arguments.seed).objects())


def _total(results: list[Result]) -> Result:
    return Result(
        Disorder(*map(sum, zip(*(result.before for result in results), strict=True))),
        Disorder(*map(sum, zip(*(result.after for result in results), strict=True))),
        list(map(sum, zip(*(result.evictions for result in results), strict=True))),
        [seconds for result in results for seconds in result.seconds],
        *(sum(getattr(result, name) for result in results) for name in ("returned", "stranded", "preempted", "missed")),
    )


def _row(name: str, result: Result, is_peer: bool) -> str:
    cells = (
        name,
        ", ".join(map(str, result.evictions)),
        *(sum(result.evictions), result.returned, result.stranded, result.preempted, "" if is_peer else result.missed),
        *(f"{before:.0f} → {after:.0f}" for before, after in zip(result.before, result.after, strict=True)),
        f"{max(result.seconds):.0f} s",
    )
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    arguments = _arguments()
    peer = arguments.descheduler
    trial = Trial(arguments.policy, arguments.cycles, peer, arguments.scheduler == "trimtab", arguments.logs)
    results = {}
    for name, objects in _clusters(arguments):
        print(name, file=sys.stderr)
        with ControlPlane() as plane:
            results[name] = run(plane, objects, trial)
    if len(results) > 1:
        results["all"] = _total(list(results.values()))
    print(f"| {' | '.join(_COLUMNS)} |\n|{'---|' * len(_COLUMNS)}")
    for name, result in results.items():
        print(_row(name, result, peer is not None))


if __name__ == "__main__":
    try:
        main()
    except (MissingProgram, TimeoutError) as error:
        sys.exit(f"error: {error}")
