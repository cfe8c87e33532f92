import json
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.sentinel.scrapes import START, check, minutes
from trimtab.sentinel.audit import judge
from trimtab.sentinel.observations import Observations
from trimtab.sentinel.sources.access import Access
from trimtab.sentinel.sources.prometheus import query


def series(instance, metric, values, **labels):
    points = [[minutes(minute).timestamp(), str(value)] for minute, value in values.items()]
    return {"metric": {"job": "d", "instance": instance, "metric": metric, **labels}, "values": points}


def process(instance, started, evicted):
    return [
        series(instance, "process_start_time_seconds", dict.fromkeys(evicted, minutes(started).timestamp())),
        series(instance, "descheduler_pods_evicted", evicted, result="success", strategy="S"),
        series(instance, "descheduler_loop_duration_seconds_count", {m: n + 1 for n, m in enumerate(evicted)}),
    ]


async def test_recorded_samples_show_single_cycles_and_a_process_that_is_gone(serve):
    result = process("old", 1, {2: 1, 4: 31, 6: 32}) + process("new", 10, {20: 2})
    server = serve(json.dumps({"data": {"result": result}}).encode())
    view = await query(f"{server.url}/prom/", "", Access(), START, minutes(20))
    manifest, _ = judge(Observations(view), None, minutes(20))
    assert (manifest.pods_evicted, manifest.strategy_runs, check(manifest, "burst").value) == (34, 4, 30)
    asked = urlsplit(server.requests[0][0])
    assert asked.path == "/prom/api/v1/query_range"
    assert float(parse_qs(asked.query)["start"][0]) == START.timestamp()


@pytest.mark.parametrize(
    ("body", "cause"),
    [(b"<html>", "not a query result"), (b'{"data": {"result": []}, "warnings": ["a store is down"]}', "incomplete")],
)
async def test_a_doubtful_answer_is_a_failure(serve, body, cause):
    assert cause in (await query(serve(body).url, "", Access(), None, START)).failures[0]


async def test_the_brake_and_its_causes(serve):
    brake = series("a", "trimtab_descheduler_brake", {20: 1}, reason="incident")
    cause = series("a", "trimtab_descheduler_brake_cause", {20: 1}, kind="node", name="down")
    server = serve(json.dumps({"data": {"result": [*process("a", 1, {20: 0}), brake, cause]}}).encode())
    manifest, _ = judge(Observations(await query(server.url, "", Access(), START, minutes(20))), None, minutes(20))
    assert check(manifest, "brake").detail == "the brake is set (incident), so nothing is evicted; nodes: down"
    assert "kind, name) (trimtab_descheduler_brake_cause" in parse_qs(urlsplit(server.requests[0][0]).query)["query"][0]
