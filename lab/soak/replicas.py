"""The five trimtab processes, each with its own port on the proxy, and the token that they share."""

import itertools
import json
import signal
from contextlib import suppress
from pathlib import Path

from lab.controlplane import ControlPlane, Object, free_port, wait_for
from lab.soak import manifests
from lab.soak.endpoints import MIN_READY_SECONDS
from lab.soak.judges import ALIVE
from lab.soak.proxy import Proxy
from lab.soak.tally import Tally

SCHEDULER, DESCHEDULER, SENTINEL = "scheduler", "descheduler", "sentinel"
PATIENCE = ("--recovery-timeout=20s", f"--min-ready={MIN_READY_SECONDS}s")
_ELECTION = (
    *("--leader-elect", "--leader-elect-resource-namespace=default", "--leader-elect-lease-duration=15s"),
    *("--leader-elect-renew-deadline=10s", "--leader-elect-retry-period=2s"),
)


class Token:
    """A ServiceAccount's token in a file. It is bound to a Secret, so deleting that revokes it."""

    def __init__(self, plane: ControlPlane) -> None:
        self.file = plane.folder / "soak-token"
        self._api, self._numbers, self._secret = plane.api, itertools.count(), ""
        self._api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "soak"}})
        binding = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding"}
        subjects = [{"kind": "ServiceAccount", "name": "soak", "namespace": "default"}]
        role = {"kind": "ClusterRole", "name": "cluster-admin"}
        self._api.create(binding | {"metadata": {"name": "soak"}, "subjects": subjects, "roleRef": role})
        self.rotate()

    def rotate(self) -> None:
        old, self._secret = self._secret, f"token-{next(self._numbers)}"
        secret: Object = {"apiVersion": "v1", "kind": "Secret"}
        self._api.create(secret | {"metadata": {"name": self._secret}})
        request = {"spec": {"expirationSeconds": 86400, "boundObjectRef": secret | {"name": self._secret}}}
        answer = self._api.request("POST", self._api.path("ServiceAccount", "default/soak", "token"), request)
        fresh = self.file.with_suffix(".new")
        fresh.write_text(answer["status"]["token"])
        fresh.replace(self.file)
        if old:
            self._api.delete("Secret", f"default/{old}")


class Replica:
    def __init__(self, plane: ControlPlane, proxy: Proxy, token: Token, name: str, arguments: list[str]) -> None:
        self.name, self.program = name, arguments[0]
        self.lasting = not name.endswith("-b")
        """It is paused but never killed, so its memory tells of the whole run."""
        self.memory: list[float] = []
        self.caller, self.port = proxy.admit(name, self.program), free_port()
        kubeconfig = plane.write_kubeconfig({"tokenFile": str(token.file)}, {"server": self.caller.url})
        serving = ("--bind-address=127.0.0.1", f"--secure-port={self.port}", "--logging-format=json")
        self.process = plane.trimtab(*arguments, f"--kubeconfig={kubeconfig}", *serving)
        self._log_start = 0

    @property
    def started(self) -> bool:
        """Whether this process has read the cluster and come as far as its work."""
        log = self.process.log()[self._log_start :]
        return any(f'"msg": "{message}"' in log for message in ("Standing by", "Became the leader", "Audited"))

    def restart(self) -> None:
        self._log_start = len(self.process.log())
        self.process.start()

    def supervise(self, tally: Tally) -> None:
        """As a kubelet would. A program that finds no API server at its start is meant to exit."""
        if self.process.running:
            return
        if self.started or self.lasting:
            tally.violate(ALIVE, f"{self.name} ended by itself: {self.process.log()[-500:]}")
        tally.count("starts that failed and were tried again")
        self.restart()

    def measure(self) -> None:
        with suppress(OSError, IndexError):  # `supervise` reports a process that has ended.
            status = Path(f"/proc/{self.process.pid}/status").read_text()
            self.memory.append(int(status.split("VmRSS:")[1].split()[0]) / 1024)

    def state(self) -> dict[str, str]:
        def reports() -> list[str]:
            lines = self.process.log().split("\n")[:-1]
            return [line for line in lines if '"msg": "State"' in line]

        before = len(reports())
        self.process.send(signal.SIGUSR2)
        report = json.loads(wait_for(lambda: reports()[before:], f"the state of {self.name}")[0])
        return {part: digest for part, digest in report.items() if part not in ("ts", "level", "msg")}


def start_replicas(plane: ControlPlane, proxy: Proxy, token: Token, ways: list[str]) -> list[Replica]:
    """`ways` are further flags for the deschedulers."""
    policy = f"--policy-config-file={plane.write('policy', manifests.policy())}"
    flags = {
        # With the usual five minutes, a pod whose wake-up was missed would be tried again anyway.
        SCHEDULER: ["--scheduler-name=default-scheduler", "--pod-max-in-unschedulable-pods-duration=24h"],
        DESCHEDULER: [policy, "--descheduling-interval=10s", "--cycle-deadline=60s", *PATIENCE, *ways],
    }
    replicas = []
    for program, letter in itertools.product(flags, "ab"):
        arguments = [program, *flags[program], *_ELECTION, f"--leader-elect-resource-name={program}"]
        replicas.append(Replica(plane, proxy, token, f"{program}-{letter}", arguments))
    urls = [f"--metrics-url=https://127.0.0.1:{each.port}" for each in replicas if each.program == DESCHEDULER]
    watch = [SENTINEL, "watch", *urls, "--insecure-skip-tls-verify", policy, "--schedule=* * * * *"]
    archive = f"--state={plane.folder / 'sentinel.db'}"
    return [*replicas, Replica(plane, proxy, token, SENTINEL, [*watch, "--scrape-interval=5s", archive])]
