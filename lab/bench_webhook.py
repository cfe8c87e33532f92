"""Times POST /steer on a `trimtab descheduler` that plans for a large cluster, one dry-run cycle after another.

Requests fall due at random and are timed from then, so a stall counts for every request that it holds up.
Exits with 1 unless the 99th percentile is under 5 ms.
"""

import argparse
import http.client
import ssl
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import cycle
from random import Random

import msgspec
import psutil

from lab.bench.measure import hardware, peak_megabytes, say
from lab.bench.offline import POLICY
from lab.bench.seeding import Seeder
from lab.controlplane import ControlPlane, free_port
from lab.controlplane.webhook import register_steering
from lab.generate import generate
from lab.generate.apps import App
from lab.generate.manifests import pod_object
from lab.programs import MissingProgram

TARGET_MS = 5
_PER_SECOND = 50
_CYCLE_ENDED = "Cycle ended"


def review(app: App) -> bytes:
    """What the API server sends when the app's controller makes a pod."""
    pod = pod_object(app, f"{app.name}-0", None)
    metadata = {key: pod["metadata"][key] for key in ("namespace", "labels", "ownerReferences")}
    kind, resource = ({"group": "", "version": "v1"} | each for each in ({"kind": "Pod"}, {"resource": "pods"}))
    groups = ["system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"]
    request = {
        "uid": pod["metadata"]["uid"],
        "kind": kind,
        "requestKind": kind,
        "resource": resource,
        "requestResource": resource,
        "namespace": app.namespace,
        "operation": "CREATE",
        "dryRun": False,
        "oldObject": None,
        "userInfo": {"username": "system:serviceaccount:kube-system:replicaset-controller", "groups": groups},
        "object": pod | {"metadata": metadata | {"generateName": f"{app.controller_name}-"}, "status": {}},
        "options": {"kind": "CreateOptions", "apiVersion": "meta.k8s.io/v1"},
    }
    return msgspec.json.encode({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})


def latencies(connection: http.client.HTTPConnection, bodies: Sequence[bytes], done: Callable[[], bool]) -> list[float]:
    """In milliseconds, sorted. How late this process wakes from its own sleep is left out."""
    random, due, found = Random(1), time.perf_counter(), list[float]()
    for body in cycle(bodies):
        if found and done():
            break
        due += random.expovariate(_PER_SECOND)
        if (early := due - time.perf_counter()) > 0:
            time.sleep(early)
            due = time.perf_counter()
        connection.request("POST", "/steer?timeout=2s", body, {"Content-Type": "application/json"})
        answer = connection.getresponse().read()
        found.append(1e3 * (time.perf_counter() - due))
        if msgspec.json.decode(answer)["response"]["uid"] != msgspec.json.decode(body)["request"]["uid"]:
            raise RuntimeError(f"the webhook did not understand a request: {answer!r}")
    return sorted(found)


def measure(plane: ControlPlane, nodes: int, seconds: float) -> float:
    """Runs for at least that long, and through at least one whole cycle. Gives the 99th percentile."""
    generated, port = generate(nodes, deployments=True), free_port()
    bodies = [review(app) for app, _ in generated.apps[:500] if app.kind != "DaemonSet"]
    plane.apiserver.kill()  # it would otherwise follow every write
    Seeder(plane.etcd_port).put(generated.objects())
    del generated
    plane.restart_apiserver()
    process = plane.trimtab(
        *("descheduler", f"--kubeconfig={plane.kubeconfig}", f"--policy-config-file={POLICY}", "--surge", "--dry-run"),
        *("--descheduling-interval=1ms", "--bind-address=127.0.0.1", f"--secure-port={port}"),
        *register_steering(plane, port),
    )
    process.wait_for_log(_CYCLE_ENDED, timeout=1800)
    tls = ssl.create_default_context(cafile=plane.authority.ca_file)
    with (
        closing(http.client.HTTPSConnection("127.0.0.1", port, context=tls, timeout=60)) as connection,
        process.log_file.open() as log,
    ):
        connection.connect()
        log.read()
        usage = psutil.Process(process.pid)
        usage.cpu_percent()
        began, ends = time.monotonic(), list[int]()

        def done() -> bool:
            ends.append(log.read().count(_CYCLE_ENDED) if time.monotonic() > began + seconds else 0)
            return sum(ends) > 1 or time.monotonic() > began + seconds + 1800

        found = latencies(connection, bodies, done)
    share = {f"{100 * part:g}%": found[int(part * len(found))] for part in (0.5, 0.9, 0.99, 0.999)}
    say("hardware", hardware())
    say("cycles", f"{sum(ends)} on {nodes:,} nodes in {time.monotonic() - began:.0f} s")
    say("the descheduler's use of a core", f"{usage.cpu_percent():.0f}%")
    say("requests", f"{len(found):,} of {sum(map(len, bodies)) / len(bodies) / 1e3:.1f} KB")
    say("latency", ", ".join(f"{name} {ms:.2f} ms" for name, ms in (share | {"longest": found[-1]}).items()))
    say("peak memory", f"{peak_megabytes(process.pid):,.0f} MB")
    return share["99%"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m lab.bench_webhook", description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000, help="with 29 pods each")
    parser.add_argument("--seconds", type=float, default=90)
    arguments = parser.parse_args()
    if not (arguments.nodes >= 5 and 0 <= arguments.seconds <= 3600):
        parser.error("--nodes must be at least 5, and --seconds from 0 to 3600")
    with ControlPlane() as plane:
        return int(measure(plane, arguments.nodes, arguments.seconds) >= TARGET_MS)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (MissingProgram, TimeoutError) as error:
        sys.exit(f"error: {error}")
