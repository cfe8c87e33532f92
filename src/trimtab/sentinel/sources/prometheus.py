"""The descheduler's raw counters as Prometheus recorded them.

Never `increase()`: a series appears at its first increment, which that function misses. The samples since the previous
audit are replayed as scrapes, so single cycles and short-lived processes are seen.
"""

import math
from collections import defaultdict
from datetime import UTC, datetime

from trimtab.errors import TrimtabError
from trimtab.live.prometheus import Series, query_url, read_series
from trimtab.sentinel.observations import MetricsView, Reading
from trimtab.sentinel.sources.access import Access, shown_url
from trimtab.sentinel.sources.http import answered
from trimtab.sentinel.sources.samples import BRAKE, BUILD_INFO, DESCHEDULER, START_TIME, Samples, SourceError

_SHORTEST_STEP = 15
_MOST_STEPS = 240


async def query(server: str, selector: str, access: Access, since: datetime | None, now: datetime) -> MetricsView:
    end = math.floor(now.timestamp())
    length = max(0, end - math.ceil(since.timestamp())) if since else 0
    step = max(_SHORTEST_STEP, math.ceil(length / _MOST_STEPS))
    start = end - length // step * step
    url = query_url(server, "query_range", query=_promql(selector), start=start, end=end, step=step)
    try:
        async with answered(url, access, "--prometheus-url") as response:
            return _view(await read_series(response), end)
    except TrimtabError as error:
        return MetricsView(failures=[f"Prometheus at {shown_url(server)}: {error}"])


def _promql(selector: str) -> str:
    """One query, so that all parts are of one moment. `metric` keeps the names apart, which `or` would not."""
    only = "{" + selector.strip().removeprefix("{").removesuffix("}") + "}"
    ours = f"and on (job, instance) last_over_time({BUILD_INFO}{only}[1d])"
    parts = {name: f"sum by (job, instance, result, strategy) ({name}{only})" for name in DESCHEDULER}
    parts |= {name: f"max by (job, instance) ({name} {ours})" for name in (START_TIME, "up")}
    parts |= {name: f"max by (job, instance, reason, kind, name) ({name}{only})" for name in BRAKE}
    return " or ".join(f'label_replace({part}, "metric", "{name}", "", "")' for name, part in parts.items())


def _view(result: list[Series], end: int) -> MetricsView:
    moments: dict[int, dict[str, Samples]] = defaultdict(lambda: defaultdict(Samples))
    down = []
    for series in result:
        name, target = series.metric.get("metric", ""), f"{series.metric.get('job')}/{series.metric.get('instance')}"
        labels = series.metric.get("result", ""), series.metric.get("strategy", "")
        for time, value in series.values:
            if name in (*DESCHEDULER, START_TIME):
                moments[round(time)][target].add(name, repr(labels), *labels, value)
            elif name in BRAKE:
                moments[round(time)][target].add_brake(name, series.metric, value)
            elif (name, round(time), value) == ("up", end, "0"):
                down.append(f"Prometheus cannot scrape {target}")
    present = _readings(moments.pop(end, {}))
    if not present and not down:
        raise SourceError("it has no current descheduler metrics (is --prometheus-selector right?)")
    earlier = [(datetime.fromtimestamp(time, UTC), _readings(moments[time])) for time in sorted(moments) if time < end]
    return MetricsView(present, down, earlier)


def _readings(targets: dict[str, Samples]) -> list[Reading]:
    return [samples.reading(target) for target, samples in sorted(targets.items()) if samples]
