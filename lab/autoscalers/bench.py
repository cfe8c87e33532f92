"""The part of `make bench` that runs other people's evictors. It prints a row as each run ends."""

import argparse
import json
from pathlib import Path

from lab.autoscalers import upstream
from lab.autoscalers.peers import ClusterAutoscaler, Karpenter, Peer
from lab.autoscalers.runs import VARIANTS, Result, fill, play
from lab.autoscalers.scenario import scenario
from lab.autoscalers.stage import VoidRun, light_plane
from lab.bench.measure import say
from lab.controlplane import ControlPlane, read_objects

_COLUMNS = (
    *("Autoscaler", "Seed", "Variant", "Price an hour", "Nodes left", "Pods moved", "again", "back", "Went dark"),
    *("Nodes bought", "beside a closed one", "Seconds"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("beside an autoscaler, in place of the other parts").add_argument
    add("--karpenter", type=_existing, metavar="PATH", help="its kwok build, with metrics and probes turned off")
    add("--definitions", type=_existing, metavar="DIR", help="kwok/charts/crds in Karpenter's source")
    add("--cluster-autoscaler", type=_existing, metavar="PATH", help="a build with the kwok provider")
    add("--seeds", type=int, default=1, metavar="N", help="how many, from --seed on")
    add("--variants", nargs="+", choices=VARIANTS, default=["alone", "interceptor", "consolidate"])
    add("--keep", type=Path, metavar="DIR", help="save the logs here, and the starting clusters, which are used again")


def run_if_asked(arguments: argparse.Namespace, parser: argparse.ArgumentParser) -> bool:
    if arguments.karpenter and not (arguments.definitions and any(arguments.definitions.glob("*.yaml"))):
        parser.error("--karpenter needs --definitions, a folder with its CustomResourceDefinitions as *.yaml")
    intercepted = "intercepted" in (arguments.only or ())
    if intercepted and not arguments.descheduler:
        parser.error("--only intercepted needs --descheduler")
    peers: list[Peer] = [Karpenter(arguments.karpenter, arguments.definitions)] if arguments.karpenter else []
    peers += [ClusterAutoscaler(arguments.cluster_autoscaler)] if arguments.cluster_autoscaler else []
    try:
        if intercepted:
            beside_upstream(arguments)
        if peers:
            beside_autoscalers(peers, arguments)
    except (TimeoutError, VoidRun) as error:
        raise SystemExit(f"error: {error}") from None
    return intercepted or bool(peers)


def beside_autoscalers(peers: list[Peer], arguments: argparse.Namespace) -> None:
    with light_plane() as plane:
        print(f"| {' | '.join(_COLUMNS)} |\n|{'---|' * len(_COLUMNS)}", flush=True)
        for peer in peers:
            for seed in range(arguments.seed, arguments.seed + arguments.seeds):
                folder = (arguments.keep or plane.folder) / f"{peer.name}-{seed}"
                for variant in arguments.variants:
                    print(row(peer.name, seed, variant, run(plane, peer, seed, variant, folder)), flush=True)


def beside_upstream(arguments: argparse.Namespace) -> None:
    with light_plane() as plane:
        for name in ("alone", "interceptor"):
            logs = (arguments.keep or plane.folder) / "descheduler" / name
            say(f"upstream, {name}", upstream.clear_node(plane, arguments.descheduler, name != "alone", logs))


def run(plane: ControlPlane, peer: Peer, seed: int, variant: str, folder: Path) -> Result:
    start = folder / "start.json"
    if not start.exists():
        items = fill(plane, peer, scenario(seed))
        folder.mkdir(parents=True, exist_ok=True)
        start.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return play(plane, peer, scenario(seed), read_objects(start), variant, folder / variant)


def row(peer: str, seed: int, variant: str, result: Result) -> str:
    cells = (
        *(peer, seed, variant, f"{result.before:.2f} → {result.after:.2f}", result.nodes),
        *(result.moved, result.moved_again, result.moved_back, result.dark, result.bought, result.bought_beside_taint),
        f"{result.seconds:.0f}" + ("" if result.settled else ", and not yet at rest"),
    )
    return f"| {' | '.join(map(str, cells))} |"


def _existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()
