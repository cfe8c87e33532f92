"""Real scrapes of descheduler 0.36.0, made-up ones, and a run of audits on a made-up clock."""

import gzip
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from trimtab.sentinel.audit import judge, observe
from trimtab.sentinel.observations import Counts, MetricsView, Observations, Reading
from trimtab.sentinel.sources.exposition import ExpositionReader
from trimtab.sentinel.state import dump_state, load_state, new_state
from trimtab.sentinel.thresholds import Thresholds

FOLDER = Path(__file__).parents[1] / "data" / "metrics"
TRUTH = json.loads((FOLDER / "truth.json").read_text())
START = datetime(2026, 3, 1, 12, tzinfo=UTC)


def path_of(prefix):
    (path,) = FOLDER.glob(f"{prefix}*.gz")
    return path


def real(prefix):
    return gzip.decompress(path_of(prefix).read_bytes())


def read(data, address="a", **options):
    reader = ExpositionReader()
    reader.feed(data.encode() if isinstance(data, str) else data)
    return reader.finish(address, **options)


def minutes(count):
    return START + timedelta(minutes=count)


def reading(evicted=0, cycles=1, *, errors=0, refusals=0, runs=None, started=START, address="a"):
    counts = Counts(*({"RemoveDuplicates": count} if count else {} for count in (evicted, errors, refusals)))
    return Reading(address, started, counts, cycles, (cycles or 0) if runs is None else runs)


def exposition(evicted, cycles, started=START):
    return (
        f'descheduler_pods_evicted_total{{result="success",strategy="PodLifeTime"}} {evicted}\n'
        f"descheduler_loop_duration_seconds_count {cycles}\n"
        f'descheduler_strategy_duration_seconds_count{{strategy="PodLifeTime"}} {cycles}\n'
        f"process_start_time_seconds {started.timestamp()}\n"
    ).encode()


def check(manifest, name):
    return next((each for each in manifest.checks if each.name == name), None)


class Audits:
    """The state passes through its stored form each time, as it does between two runs."""

    def __init__(self, **limits):
        self.limits = Thresholds(**limits)
        self.state = new_state()

    def at(self, minute, *readings, failures=(), cluster=None):
        metrics = MetricsView(readings, failures) if readings or failures else None
        manifest, state = judge(Observations(metrics, cluster), self.state, minutes(minute), self.limits, "prod")
        self.state = load_state(dump_state(state))
        return manifest

    def scrape_at(self, minute, *readings):
        self.state = observe(MetricsView(readings), self.state, minutes(minute), self.limits)
