"""Whole cycles in the engine alone, each in a process of its own, beside those of another checkout."""

import json
import sys
import tempfile
from pathlib import Path

import trimtab
from lab.bench.measure import run, say
from lab.bench.offline import POLICY
from lab.generate import generate

_ONE = [sys.executable, "-P", str(Path(__file__).with_name("one_cycle.py"))]
_OWN = Path(trimtab.__file__).parents[1]
_EVICTING = ("allow_outage=true", "surge=false")  # what every release can do, so the moves are the same
_WAYS = {"predicted": _EVICTING, "steered": (*_EVICTING, "steer=true"), "defaults": ()}


def compare(nodes: int, seed: int, against: Path | None, *, full: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        dump = Path(folder) / "dump.json"
        generate(nodes, seed=seed, full=full).write(dump)
        for way, flags in _WAYS.items():
            label = f"{nodes:,} {'full ' * full}nodes, {way}"
            before = _play(f"{label}, other", against.resolve(), dump, flags) if against and flags else None
            _play(label, _OWN, dump, flags, before)


def _play(label: str, source: Path, dump: Path, flags: tuple[str, ...], before: float | None = None) -> float:
    cost = run([*_ONE, source, dump, POLICY, *flags], limit=3600)
    seconds, moves, rounds, excess = json.loads(cost.output)
    share = f" ({seconds / before:.0%})" if before else ""
    time = f"{seconds:.1f} CPU-s{share}, {cost.cpu_seconds:.1f} with loading, {cost.megabytes:,.0f} MB"
    say(label, f"{time}, {moves:,} moves in {rounds} rounds, excess left {excess:,.0f}")
    return float(seconds)
