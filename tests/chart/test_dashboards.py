import gzip
import json
from collections import defaultdict
from pathlib import Path

from tests.chart.releases import dashboards, queries

METRICS = Path(__file__).parents[1] / "data" / "metrics"


def test_panels_are_described_and_tile_the_page(everything):
    assert dashboards(everything).keys() == {"balance", "descheduler", "interceptor", "scheduler"}
    for dashboard in dashboards(everything).values():
        panels = dashboard["panels"]
        assert len({panel["id"] for panel in panels}) == len(panels)
        places = [panel["gridPos"] for panel in panels]
        cells = [(p["y"] + y, p["x"] + x) for p in places for y in range(p["h"]) for x in range(p["w"])]
        assert sorted(cells) == [(y, x) for y in range(max(cells)[0] + 1) for x in range(24)]
        for panel in (panel for panel in panels if panel["type"] != "row"):
            assert panel["description"] and panel["targets"] and panel["fieldConfig"]["defaults"]["unit"]


def replayed(*scrapes):
    """Upstream's recorded scrapes, a minute apart, as promtool's series."""
    history = defaultdict(lambda: ["_"] * len(scrapes))
    for minute, name in enumerate(scrapes):
        for line in gzip.decompress((METRICS / f"{name}.prom.gz").read_bytes()).decode().splitlines():
            if line.startswith("descheduler_") and "_bucket" not in line:
                series, _, value = line.rpartition(" ")
                metric, _, labels = series.partition("{")
                history[f'{metric}{{job="upstream",{labels or "}"}'][minute] = value
    return [{"series": series, "values": " ".join(values)} for series, values in history.items()]


def test_the_main_panels_count_all_of_upstreams_evictions(everything, promtool):
    panels = dashboards(everything)["descheduler"]["panels"]
    rows = [at for at, panel in enumerate(panels) if panel["type"] == "row"]
    main = panels[rows[1] + 1 : rows[2]]
    (evicted,) = (query for panel in main if panel["title"] == "Evicted" for query in queries(panel, "upstream", "2m"))
    truth = json.loads((METRICS / "truth.json").read_text())
    expected = {evicted: truth["03-after-cycle-4.prom"]["successes"]} | {
        f"count({query}) > bool 0": 1 for panel in main for query in queries(panel, "upstream", "2m")
    }
    checks = [{"expr": query, "eval_time": "2m", "exp_samples": [{"value": n}]} for query, n in expected.items()]
    series = replayed("01-before-any-eviction", "02-after-cycle-1", "03-after-cycle-4")
    promtool([], [{"interval": "1m", "input_series": series, "promql_expr_test": checks}])


def test_the_first_panels_show_the_brake_and_its_causes(everything, promtool):
    state, causes = (next(queries(panel, "j", "2m")) for panel in dashboards(everything)["descheduler"]["panels"][1:3])
    history = {f'brake{{job="j", reason="{reason}"}}': "0 0" for reason in ("paused", "incident")}
    history |= {'brake{job="j", reason="failures"}': "0 1", 'brake_cause{job="j", kind="node", name="a"}': "_ 1"}
    series = [{"series": f"trimtab_descheduler_{name}", "values": values} for name, values in history.items()]
    checks = [
        {"expr": query, "eval_time": time, "exp_samples": [{"labels": labels, "value": value}]}
        for query, time, labels, value in [
            (state, "0m", "{}", 0),
            (state, "1m", "{}", 2),
            (causes, "0m", '{name="nothing"}', 0),
            (causes, "1m", '{kind="node", name="a"}', 1),
        ]
    ]
    promtool([], [{"interval": "1m", "input_series": series, "promql_expr_test": checks}])
