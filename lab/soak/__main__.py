"""Runs the scheduler, the descheduler and the sentinel under faults. Exits with 1 if any rule was broken."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from lab.controlplane import ControlPlane
from lab.programs import MissingProgram
from lab.soak import endpoints, judges, record, services
from lab.soak.activity import ALL_FAULTS
from lab.soak.run import Soak
from lab.soak.witness import JSON_STORAGE

_RULES = (
    *(record.OVERFILL, record.BUDGET, judges.LIMIT, judges.LEASE, judges.PENDING, judges.STATE, judges.MEMORY),
    *(endpoints.OUTAGE, endpoints.PROVEN, services.AVAILABLE, services.ONE_OUTAGE, judges.BRAKE, services.EARLY),
    *(services.GATED, services.RELEASED, services.WHOLE),
    *(judges.ALIVE, judges.SENTINEL, judges.BUSY),
)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m lab.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="from 1 to 1440; the last calm comes on top")
    parser.add_argument("--seed", type=int, default=1, help="for the faults and the turnover")
    parser.add_argument("--surge", action="store_true", help="pass it to the deschedulers and the drains")
    parser.add_argument("--steer", action="store_true", help="pass it to the deschedulers, behind one address")
    parser.add_argument("--logs", type=Path, metavar="FOLDER", help="keep each replica's log there")
    arguments = parser.parse_args()
    if not 1 <= arguments.minutes <= 1440:
        parser.error("--minutes must be from 1 to 1440")
    if arguments.logs:
        try:
            arguments.logs.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            parser.error(f"--logs: cannot make {arguments.logs}: {error.strerror}")
    return arguments


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |")
    print()


def _report(soak: Soak) -> None:
    counts, broken = soak.tally.counts, Counter(rule for rule, _ in soak.tally.violations)
    others = sorted(counts.keys() - {*ALL_FAULTS, *soak.work})
    _table(("Fault", "Times"), ((what, counts[what]) for what in (*ALL_FAULTS, *others)))
    _table(("Work", "Times"), ((what, counts[what]) for what in soak.work))
    memory = {each.name: judges.fifths(each.memory) for each in soak.replicas if each.lasting}
    rows = ((name, ", ".join(f"{size:.1f}" for size in sizes)) for name, sizes in memory.items())
    _table(("Process", "Resident MiB in each fifth of the run"), rows)
    print(f"Longest wait of a pod that had room: {soak.waits.longest:.0f} s. Longest calm: {max(soak.calms):.0f} s.")
    print(f"Longest time gated: {soak.gated.longest:.0f} s. Longest time released: {soak.released.longest:.0f} s.")
    print(f"Most services lost at once: {soak.services.most_lost}.\n")
    _table(("Rule", "Violations"), ((rule, broken[rule]) for rule in _RULES))
    for rule, detail in soak.tally.violations:
        print(f"{rule}: {detail}")


def main() -> int:
    arguments = _arguments()
    with ControlPlane(apiserver_flags=[JSON_STORAGE]) as plane:
        soak = Soak(plane, arguments.seed, surge=arguments.surge, steer=arguments.steer)
        try:
            soak.run(arguments.minutes * 60)
        finally:
            for replica in soak.replicas if arguments.logs else ():
                (arguments.logs / f"{replica.name}.log").write_text(replica.process.log())
            for number, log in enumerate(soak.others.logs if arguments.logs else (), 1):
                (arguments.logs / f"drain-{number}.log").write_text(log)
    _report(soak)
    return int(bool(soak.tally.violations))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (MissingProgram, TimeoutError) as error:
        sys.exit(f"error: {error}")
