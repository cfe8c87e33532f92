from types import SimpleNamespace

from prometheus_client import generate_latest

from trimtab.descheduling.plan import Cause, Code, Skip
from trimtab.live.moves.metrics import MOST_WORKLOADS, SUCCESS, Metrics


def series(metrics, prefix):
    return [line for line in generate_latest(metrics.registry).decode().splitlines() if line.startswith(prefix)]


def test_a_standby_shows_only_upstreams_build_info():
    assert [line.partition("{")[0] for line in series(Metrics(), "descheduler_")] == ["descheduler_build_info"]


def test_series_by_workload_are_bounded():
    metrics = Metrics()
    for n in range(MOST_WORKLOADS + 50):
        move = SimpleNamespace(strategy="S", profile="p", namespace="a", source="n", workload=f"a/Job/{n}")
        metrics.count_eviction(move, SUCCESS)
    lines = series(metrics, "trimtab_descheduler_workload_evictions_total")
    assert len(lines) == MOST_WORKLOADS
    assert f'workload="Job/{MOST_WORKLOADS + 49}"' in lines[-1]


def test_a_limit_is_counted_in_upstreams_words_under_both_names():
    metrics = Metrics()
    metrics.count_skips([Skip("a/b", "S", "p", Code.LIMIT, "any words", "w", "n", Cause.NAMESPACE_LIMIT)])
    lines = series(metrics, "descheduler_pods_evicted")
    assert [line.partition("{")[0] for line in lines] == ["descheduler_pods_evicted", "descheduler_pods_evicted_total"]
    assert all('result="maximum number of evicted pods per namespace reached"' in line for line in lines)
