"""Compares trimtab with kube-scheduler on a generated cluster: `make bench ARGS="--nodes 1000"`."""

import argparse
import compileall
from pathlib import Path

import trimtab
from lab.autoscalers import bench as autoscalers
from lab.bench import answers, consolidation, cycles, offline, packing, planning
from lab.bench.live import Bench
from lab.bench.measure import hardware
from lab.controlplane import ControlPlane
from lab.generate import generate

LIVE = ("plain", "devices", "mixed", "different", "storm", "plan")
OFFLINE = ("decisions", "files", "start-up", "cycles", "full", "terminating", "packing", "drain", "explain", "report")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--pods", type=int, default=2000, help="pending pods in the mixed and devices scenarios")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--descheduler", type=Path, help="an upstream descheduler binary to compare the plan with")
    parser.add_argument("--offline", action="store_true", help="measure the engine alone, with no control plane")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=(*LIVE, *OFFLINE, "yaml", "consolidation", "intercepted"),
        help="run only these parts",
    )
    parser.add_argument("--dumps", type=Path, nargs="+", default=[], help="clusters to pack, in place of the recorded")
    parser.add_argument("--against", type=Path, help="the src folder of another checkout, to compare cycles with")
    autoscalers.add_arguments(parser)
    arguments = parser.parse_args()
    if autoscalers.run_if_asked(arguments, parser):
        return
    wanted = arguments.only or (OFFLINE if arguments.offline else LIVE)
    compileall.compile_dir(Path(trimtab.__file__).parent, quiet=1)  # as pip does when it installs
    if "packing" in wanted:
        packing.compare_dumps(arguments.dumps)
        for seed in range(arguments.seed, arguments.seed + 3) if not arguments.dumps else ():
            packing.compare(f"40 generated nodes, seed {seed}", generate(40, 10, seed).cluster())
    if "consolidation" in wanted:
        consolidation.run_live((arguments.dumps or packing.DUMPS)[0])
    for part in ("cycles", "full"):
        if part in wanted:
            cycles.compare(arguments.nodes, arguments.seed, arguments.against, full=part == "full")
    if set(wanted) <= {"packing", "consolidation", "cycles", "full"}:
        return
    generated = generate(arguments.nodes, seed=arguments.seed)
    print(f"{arguments.nodes:,} nodes, {sum(len(on) for _, on in generated.apps):,} pods; {hardware()}", flush=True)
    if "decisions" in wanted:
        offline.decisions(generated, arguments.pods)
    if "files" in wanted:
        offline.files(generated)
    if "yaml" in wanted:
        offline.yaml_file(generated)
    if "start-up" in wanted:
        offline.start_up()
    if "terminating" in wanted:
        planning.terminating(generated)
    if "drain" in wanted:
        answers.drain_check(generated)
    if "explain" in wanted:
        answers.remedies(generated)
    if "report" in wanted:
        answers.report(generated)
    if set(wanted) & set(LIVE):
        with ControlPlane() as plane:
            Bench(plane).run(generated, arguments.pods, wanted, arguments.descheduler)


main()
