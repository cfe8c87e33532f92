"""`make conformance`. Exits with 1 if any decision differs."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from lab import programs
from lab.conformance.coverage import Coverage
from lab.conformance.generate import devices
from lab.conformance.generate.cases import generate
from lab.conformance.generate.newer import add_newer_fields
from lab.conformance.reference import Reference, control_plane
from lab.conformance.run import Difference, compare, version_of
from lab.conformance.shrink import shrink
from lab.controlplane import Object, key_of
from trimtab.formats import yaml

_PROBES_PER_CLUSTER = 200


def main() -> int:
    options = _options()
    coverage, differences = Coverage(), list[Difference]()
    os.environ.setdefault("GOGC", "400")  # the Go programs trade memory for time
    with control_plane(options.version) as plane:
        reference = Reference(plane)
        for seed, done in enumerate(range(0, options.decisions, _PROBES_PER_CLUSTER), options.seed):
            probes = min(_PROBES_PER_CLUSTER, options.decisions - done)
            resizes = version_of(reference).minor >= 33  # older kubelets report none
            case = devices.generate(seed, probes) if options.devices else generate(seed, probes, resizes=resizes)
            if version_of(reference).minor >= 35:
                add_newer_fields(case, seed, reference.server.minor)
            for difference in compare(case, reference, coverage):
                differences.append(difference)
                print(f"Seed {seed}: {difference}\n  {_save(difference, reference)}", flush=True)
            print(f"Seed {seed}: {done + len(case.probes)} compared", file=sys.stderr)
        if differences and options.shrink:
            _print_smallest(differences[0], reference, options.shrink)
    print(*coverage.lines(), sep="\n")
    print(f"\nThe API server was {reference.server}.")
    print(f"{len(differences)} of {options.decisions} decisions differ from kube-scheduler {options.version}.")
    return 1 if differences else 0


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m lab.conformance", description=__doc__)
    parser.add_argument("--version", default=programs.DEFAULT_VERSION, help="of Kubernetes, such as 1.33.4")
    parser.add_argument("--decisions", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1, help="of the first cluster; each further one takes the next")
    parser.add_argument("--devices", action="store_true", help="offer pods with resource claims; from 1.34")
    parser.add_argument("--shrink", type=int, default=100, help="attempts at making the first difference smaller")
    return parser.parse_args()


def _print_smallest(difference: Difference, reference: Reference, attempts: int) -> None:
    case = shrink(difference.case, reference, version_of(reference), attempts)
    for smallest in compare(case, reference, Coverage()):
        print(f"The first difference, cut down: {smallest}\n  {_save(smallest, reference)}")
        print(yaml.dump([case.config, *case.objects, *case.probes]))


def _save(difference: Difference, reference: Reference) -> str:
    """Returns the command that shows the engine's side."""
    folder = Path(tempfile.mkdtemp(prefix="trimtab-difference-"))
    dump, config = folder / "dump.yaml", folder / "scheduler.yaml"
    dump.write_text(yaml.dump([_tidy(each) for each in difference.dump]))
    config.write_text(yaml.dump([difference.case.config]))
    flags = f"-f {dump} --scheduler-config {config} --kubernetes-version {version_of(reference)}"
    return f"trimtab explain {key_of(difference.dump[-1])} {flags}"


def _tidy(obj: Object) -> Object:
    return obj | {"metadata": {name: value for name, value in obj["metadata"].items() if name != "managedFields"}}


if __name__ == "__main__":
    try:
        sys.exit(main())
    except programs.MissingProgram as error:
        sys.exit(str(error))
