"""What the metrics of descheduler 0.21 to 0.36, and of trimtab's, mean."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime

from trimtab.errors import TrimtabError
from trimtab.sentinel.observations import BrakeView, Counts, Outcome, Reading

# Each pair is one thing under its new and its old name. Some versions have both, so they are never added.
EVICTIONS = ("descheduler_pods_evicted_total", "descheduler_pods_evicted")
CYCLES = ("descheduler_loop_duration_seconds_count", "descheduler_descheduler_loop_duration_seconds_count")
STRATEGY_RUNS = (
    "descheduler_strategy_duration_seconds_count",
    "descheduler_descheduler_strategy_duration_seconds_count",
)
BUILD_INFO = "descheduler_build_info"
START_TIME = "process_start_time_seconds"
DESCHEDULER = (*EVICTIONS, *CYCLES, *STRATEGY_RUNS, BUILD_INFO)
BRAKE = ("trimtab_descheduler_brake", "trimtab_descheduler_brake_cause")
WANTED = frozenset((*DESCHEDULER, START_TIME))

_OUTCOMES: dict[str, Outcome] = {"success": "evicted", "error": "errors", "dry_run": "dry_runs"}
_LARGEST_COUNT = 2**53
_LATEST_START = 2**33
_LONGEST_LABEL = 200
_MOST_STRATEGIES = 1000


class SourceError(TrimtabError):
    """A source could not be read in full. The audit is then UNKNOWN."""


class Samples:
    """Collects the samples of one process."""

    def __init__(self) -> None:
        self._series: dict[str, dict[str, int]] = defaultdict(dict)
        self._sums: dict[str, dict[tuple[str, str], int]] = defaultdict(lambda: defaultdict(int))
        self._started: datetime | None = None
        self._brake: dict[str, set[str]] | None = None  # the reason, and the causes by their kind

    def __bool__(self) -> bool:
        """Whether any of them is a descheduler's."""
        return bool(self._series)

    def add(self, name: str, identity: str, result: str, strategy: str, text: str) -> None:
        """`identity` tells the series from the others of its name."""
        if name == START_TIME:
            self._started = datetime.fromtimestamp(_number(name, text, _LATEST_START), UTC)
            return
        series = self._series[name]
        if identity in series:
            raise SourceError(f"a series of {name} appears twice, as if two scrapes had been joined")
        series[identity] = count = round(_number(name, text, _LARGEST_COUNT))
        self._sums[name][result, strategy] += count

    def add_brake(self, name: str, labels: Mapping[str, str], text: str) -> None:
        if self._brake is None:
            self._brake = defaultdict(set)
        if _number(name, text, 1):
            value = labels.get("reason") or labels.get("name") or "unknown"
            self._brake[labels.get("kind", "reason")].add(value[:_LONGEST_LABEL])

    def reading(self, address: str) -> Reading:
        if not self:
            raise SourceError("there are no descheduler metrics here")
        evictions, cycles, runs = (self._present(names) for names in (EVICTIONS, CYCLES, STRATEGY_RUNS))
        # A version that counts cycles shows no count until its first cycle ends.
        counts_cycles = cycles or runs or evictions == EVICTIONS[0]
        return Reading(
            address,
            self._started,
            _counts(self._sums.get(evictions, {})),
            self._sum(cycles) if counts_cycles else None,
            self._sum(runs),
            {} if self._started else _digested(self._series.get(evictions, {})),
            None if self._brake is None else _brake(self._brake),
        )

    def _present(self, names: tuple[str, ...]) -> str:
        return next((name for name in names if name in self._series), "")

    def _sum(self, name: str) -> int:
        return sum(self._series.get(name, {}).values())


def _number(name: str, text: str, largest: int) -> float:
    try:
        if 0 <= (value := float(text)) <= largest:
            return value
    except ValueError:
        pass
    raise SourceError(f"{name} cannot be {text[:40]}")


def _brake(found: Mapping[str, set[str]]) -> BrakeView:
    return BrakeView(min(found["reason"], default=""), sorted(found["workload"]), sorted(found["node"]))


def _counts(sums: Mapping[tuple[str, str], int]) -> Counts:
    if len(sums) > _MOST_STRATEGIES:
        raise SourceError(f"the evictions have over {_MOST_STRATEGIES} combinations of result and strategy")
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for (result, strategy), count in sums.items():
        # An eviction in the background is counted again, as a success, when it ends.
        if count and result != "background":
            outcome = "refusals" if result.startswith("maximum number") else _OUTCOMES.get(result, "unrecognised")
            label = result if outcome == "unrecognised" else strategy
            outcomes[outcome][label[:_LONGEST_LABEL] or "NotSet"] += count
    return Counts(**{outcome: dict(counts) for outcome, counts in outcomes.items()})


def _digested(series: Mapping[str, int]) -> dict[str, int]:
    digests: Counter[str] = Counter()
    for identity, count in series.items():
        digests[f"{zlib.crc32(identity.encode()):x}"] += count
    return digests
