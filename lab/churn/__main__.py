"""Runs a descheduler in a closed loop with real controllers and a real scheduler, and counts what comes of it.

Exits with 1 if a move failed or the brake was set.
"""

import argparse
import shutil
import sys
from collections.abc import Iterator
from dataclasses import fields
from itertools import zip_longest
from pathlib import Path

from lab.churn.loop import Result, Trial, run
from lab.controlplane import ControlPlane, Object, read_objects
from lab.generate import generate
from lab.programs import MissingProgram
from trimtab.descheduling.measures.disorder import Disorder

DATA = Path(__file__).parents[2] / "tests/data/conformance"
_RECORDED = (1, 2, 3)
_PODS_PER_NODE = 9  # As in the three recorded clusters.
_COLUMNS = (
    *(
        "cluster",
        "evictions by cycle",
        "preview of the first",
        "total",
        "came back",
        "left Pending",
        "preempted",
        "misses",
    ),
    *("on the planned node", "Deployments ever dark", "failed moves", "brake set"),
    *("violations", "duplicates", "excess", "longest cycle"),
)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m lab.churn", description=__doc__)
    add = parser.add_argument
    add("dumps", nargs="*", type=_file, help="clusters to run on (default: the three in tests/data/conformance)")
    add("--recorded", type=int, action="append", default=[], choices=_RECORDED, help="one of those three; repeatable")
    add("--generate", type=int, action="append", default=[], metavar="NODES", help="a generated cluster; repeatable")
    add("--seed", type=int, default=1, help="for generated clusters")
    add("--deployments", action="store_true", help="give generated clusters Deployments; --surge implies it")
    for flag in ("--surge", "--steer", "--allow-outage"):
        add(flag, action="store_true", help="pass it to trimtab")
    add("--descheduler", type=_program, metavar="PATH", help="run this program in place of trimtab")
    add("--scheduler", choices=("kube-scheduler", "trimtab"), default="kube-scheduler")
    add("--policy", type=_file, default=DATA / "policies/usual-nodefit.yaml")
    add("--cycles", type=int, default=5, choices=range(1, 101), metavar="N", help="trimtab stops at an idle one")
    add("--logs", type=Path, metavar="FILE", help="append the descheduler's output to this file")
    arguments = parser.parse_args()
    if arguments.descheduler and (arguments.surge or arguments.steer or arguments.allow_outage):
        parser.error("--surge, --steer and --allow-outage are trimtab's, so they cannot go with --descheduler")
    return arguments


def _file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a file")
    return Path(text).resolve()


def _program(text: str) -> Path:
    if not (found := shutil.which(text)):
        raise argparse.ArgumentTypeError(f"{text} is not a program")
    return Path(found).resolve()


def _clusters(arguments: argparse.Namespace) -> Iterator[tuple[str, list[Object]]]:
    recorded = arguments.recorded or (() if arguments.dumps or arguments.generate else _RECORDED)
    for dump in (*arguments.dumps, *(DATA / f"cluster-{number}/cluster.json.gz" for number in recorded)):
        yield dump.parent.name if dump.name.startswith("cluster.") else dump.name, read_objects(dump)
    for nodes in arguments.generate:
        made = generate(nodes, _PODS_PER_NODE, arguments.seed, deployments=arguments.deployments or arguments.surge)
        yield f"{nodes} nodes, seed {arguments.seed}", list(made.objects())


def _total(results: list[Result]) -> Result:
    return Result(
        Disorder(*map(sum, zip(*(result.before for result in results), strict=True))),
        Disorder(*map(sum, zip(*(result.after for result in results), strict=True))),
        list(map(sum, zip_longest(*(result.evictions for result in results), fillvalue=0))),
        [seconds for result in results for seconds in result.seconds],
        *(sum(getattr(result, field.name) for result in results) for field in fields(Result) if field.type is int),
    )


def _row(name: str, result: Result, is_peer: bool) -> str:
    share = f" ({result.as_planned / result.planned:.1%})" if result.planned else ""
    cells = (
        name,
        ", ".join(map(str, result.evictions)),
        "" if is_peer else f"{result.previewed} (the cycle: {result.evictions[0] / (result.previewed or 1):.0%} of it)",
        *(sum(result.evictions), result.returned, result.stranded, result.preempted, "" if is_peer else result.missed),
        "" if is_peer else f"{result.as_planned} of {result.planned}{share}",
        f"{result.dark} of {result.deployments}",
        *(("", "") if is_peer else (result.failed, "yes" if result.braked else "no")),
        *(f"{before:.0f} → {after:.0f}" for before, after in zip(result.before, result.after, strict=True)),
        f"{max(result.seconds):.0f} s",
    )
    return f"| {' | '.join(map(str, cells))} |"


def main() -> int:
    arguments = _arguments()
    peer = arguments.descheduler
    ways = arguments.surge, arguments.steer, arguments.allow_outage
    trial = Trial(arguments.policy, arguments.cycles, peer, arguments.scheduler == "trimtab", arguments.logs, *ways)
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
    return int(any(result.failed or result.braked for result in results.values()))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (MissingProgram, TimeoutError) as error:
        sys.exit(f"error: {error}")
