"""Records the trimtab that this Python has installed, which must be a checkout of the release."""

import argparse
from pathlib import Path

import trimtab
from lab import programs
from lab.chart.helm import Helm
from lab.controlplane import ControlPlane
from lab.released import chart, commands, inputs, library, plugins, served, stored
from lab.released.facts import Facts


def main() -> None:
    parser = argparse.ArgumentParser("python -m lab.released", description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder, such as tests/released/1.2.0")
    record, tree = parser.parse_args().folder.absolute(), Path(trimtab.__file__).parents[2]
    if record.exists():
        parser.error(f"{record} exists, and a record is never changed")

    def save(name: str, facts: Facts) -> None:
        lines = sorted(set(facts))
        (record / f"{name}.txt").write_text("".join(f"{line}\n" for line in lines))
        print(f"{name}: {len(lines)} lines")

    inputs.write(record / "inputs", tree)
    with ControlPlane() as plane:
        stored.write(record, plane)
        for live in (served.programs, stored.backoff):
            save(live.__name__, live(record, plane))
            plane.reset()
    for survey in (commands.flags, commands.documents, library.library, plugins.plugins, served.routes, stored.files):
        save(survey.__name__, survey(record))
    save("chart", chart.chart(record, Helm(programs.find("helm")), tree / "charts/trimtab"))


main()
