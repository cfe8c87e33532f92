"""Times POST /evict on one of two `trimtab interceptor` replicas of a large cluster, and measures their memory.

The reviews go straight to the replicas, so no pod is evicted. Each is for another pod, and is stored and recorded.
Exits with 1 unless a pod with plenty to spare passes within 10 ms at the 99th percentile, all of a burst are judged in
time, and each replica stays under 250 MB.
"""

import argparse
import json
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain, zip_longest
from random import Random
from threading import Barrier

from prometheus_client.parser import text_string_to_metric_families

from lab.bench.measure import hardware, peak_megabytes, say
from lab.bench.seeding import Seeder
from lab.controlplane import ControlPlane, Object, is_ready, key_of
from lab.controlplane.interceptors import Interceptors, review
from lab.generate import generate
from lab.programs import MissingProgram

TARGET_MS, TARGET_MB, BURST, TIMEOUT_SECONDS = 10, 250, 300, 10
_PER_SECOND = 20
_PLENTY = 6  # replicas


def by_owner(objects: Sequence[Object]) -> list[list[str]]:
    """The Ready pods of each workload that the interceptor judges."""
    found = defaultdict(list)
    for pod in (each for each in objects if each["kind"] == "Pod" and is_ready(each)):
        for owner in pod["metadata"].get("ownerReferences", ()):
            if owner["kind"] in ("ReplicaSet", "StatefulSet"):
                found[owner["uid"]].append(key_of(pod))
    return list(found.values())


def passing(interceptors: Interceptors, pods: Sequence[str]) -> list[float]:
    """In milliseconds, sorted. Requests fall due at random and are timed from then, so a stall counts for each."""
    random, due, found = Random(1), time.perf_counter(), list[float]()
    with closing(interceptors.connect(0)) as connection:
        connection.connect()
        for body in map(review, pods):
            due += random.expovariate(_PER_SECOND)
            if (early := due - time.perf_counter()) > 0:
                time.sleep(early)
                due = time.perf_counter()
            connection.request("POST", "/evict?timeout=10s", body, {"Content-Type": "application/json"})
            if json.loads(connection.getresponse().read())["response"]["allowed"]:
                found.append(1e3 * (time.perf_counter() - due))
    return sorted(found)


def burst(interceptors: Interceptors, pods: Sequence[str]) -> list[float]:
    """In seconds, sorted, each with its TLS handshake."""
    start = Barrier(len(pods))

    def ask(number: int) -> float:
        start.wait()
        began = time.perf_counter()
        interceptors.answer(number % 2, pods[number])
        return time.perf_counter() - began

    with ThreadPoolExecutor(len(pods)) as pool:
        return sorted(pool.map(ask, range(len(pods))))


def outcomes(plane: ControlPlane, interceptors: Interceptors) -> Counter[str]:
    found = Counter[str]()
    for port in interceptors.ports:
        for family in text_string_to_metric_families(plane.scrape(port) or ""):
            for sample in (each for each in family.samples if "outcome" in each.labels):
                found[sample.labels["outcome"]] += int(sample.value)
    return +found


def measure(plane: ControlPlane, nodes: int, requests: int) -> bool:
    objects = list(generate(nodes, deployments=True).objects())
    workloads = by_owner(objects)
    plane.apiserver.kill()  # it would otherwise follow every write
    Seeder(plane.etcd_port).put(objects)
    del objects
    plane.restart_apiserver()
    spare = zip_longest(*(pods[: len(pods) // _PLENTY] for pods in workloads))
    calm = list(filter(None, chain.from_iterable(spare)))[:requests]
    others = sorted(set(chain.from_iterable(workloads)) - set(calm))
    with Interceptors(plane) as interceptors:
        before, times = outcomes(plane, interceptors), passing(interceptors, calm)
        between, slowest = outcomes(plane, interceptors), burst(interceptors, Random(1).sample(others, BURST))
        judged = outcomes(plane, interceptors) - between
        time.sleep(5)  # for the releases and the Events
        megabytes = max(peak_megabytes(each.pid) for each in interceptors.replicas)
    share = {f"{100 * part:g}%": times[int(part * len(times))] for part in (0.5, 0.9, 0.99)}
    state = plane.api.get("ConfigMap", "kube-system/trimtab-descheduler") or {"data": {}}
    say("hardware", hardware())
    say(f"one by one, on {nodes:,} nodes", dict(between - before))
    say(
        "latency of those that pass",
        ", ".join(f"{name} {ms:.2f} ms" for name, ms in (share | {"longest": times[-1]}).items()),
    )
    say(f"{BURST} at once, of any workload", dict(judged))
    say("their latency", f"50% {slowest[BURST // 2]:.2f} s, longest {slowest[-1]:.2f} s")
    say("the state", f"{sum(map(len, state['data'].values())) / 1e3:,.0f} KB")
    say("peak memory of a replica", f"{megabytes:,.0f} MB")
    is_judged = not (judged + between - before).keys() & {"error", "stale", "overloaded"}
    return share["99%"] < TARGET_MS and is_judged and slowest[-1] < TIMEOUT_SECONDS and megabytes < TARGET_MB


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m lab.bench_interceptor", description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000, help="with 29 pods each")
    parser.add_argument("--requests", type=int, default=1500, help=f"one by one, {_PER_SECOND} a second")
    arguments = parser.parse_args()
    if not (arguments.nodes >= 30 and 1 <= arguments.requests <= 50_000):
        parser.error("--nodes must be at least 30, and --requests from 1 to 50,000")
    with ControlPlane() as plane:
        return int(not measure(plane, arguments.nodes, arguments.requests))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (MissingProgram, TimeoutError) as error:
        sys.exit(f"error: {error}")
