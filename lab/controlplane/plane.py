"""Starts etcd and kube-apiserver, and on request the controllers, kube-scheduler, the kubelets and trimtab itself."""

import itertools
import json
import secrets
import shutil
import ssl
import sys
import tempfile
import urllib.request
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from lab import programs
from lab.controlplane.api import Api, ApiFailure, Object
from lab.controlplane.certificates import Authority
from lab.controlplane.kubelets import Kubelets
from lab.controlplane.load import load
from lab.controlplane.process import Process, free_port, wait_for
from lab.controlplane.store import Store

CONTROLLERS = (
    *("replicaset", "statefulset", "daemonset", "deployment", "job", "disruption"),
    *("garbagecollector", "podgc", "endpointslice", "resourcequota", "horizontalpodautoscaling"),
)
_SYSTEM_KEYS = {f"/registry/namespaces/{name}" for name in ("default", "kube-system", "kube-public", "kube-node-lease")}


class ControlPlane:
    """Use as `with ControlPlane() as plane`. Everything that it starts listens on loopback and ends with it."""

    def __init__(
        self,
        version: str = programs.DEFAULT_VERSION,
        apiserver_flags: Sequence[str] = (),
        etcd_flags: Sequence[str] = (),
    ) -> None:
        self.version = version
        self._programs = {name: programs.find(name, version) for name in programs.CONTROL_PLANE}
        self._apiserver_flags, self._etcd_flags = apiserver_flags, etcd_flags
        self.folder = Path(tempfile.mkdtemp(prefix="trimtab-plane-"))
        self.authority = Authority(self.folder)
        self.port, self.etcd_port = free_port(), free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.token = secrets.token_hex(16)
        self.api = Api(self.port, self.authority.ca_file, self.token)
        self._numbers = itertools.count()
        self.kubeconfig = self.write_kubeconfig({"token": self.token})
        self.scheduler_port = 0
        self._servers: list[Process] = []
        self._clients: list[Process] = []
        self._kubelets: Kubelets | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        self.etcd = self._serve("etcd", [*self._etcd_arguments(), *self._etcd_flags])
        self.apiserver = self._serve("kube-apiserver", [*self._apiserver_arguments(), *self._apiserver_flags])
        self.wait_until_ready()
        self._store = Store(self.etcd_port)
        wait_for(lambda: self._store.keys() >= _SYSTEM_KEYS, "the system namespaces")
        self._built_in = self._store.keys()

    def stop(self) -> None:
        self.stop_clients()
        for server in reversed(self._servers):
            server.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def stop_clients(self) -> None:
        """Ends everything but etcd and the API server."""
        if self._kubelets:
            self._kubelets.stop()
        while self._clients:
            self._clients.pop().kill()

    def reset(self) -> None:
        """Back to a bare, empty API server."""
        self.stop_clients()
        if not self.apiserver.running:
            self.restart_apiserver()
        self._store.delete_all_but(self._built_in)
        # Reads at version 0 come from the watch cache, which a newly started controller would believe.
        cached = [f"/api/v1/{plural}?resourceVersion=0" for plural in ("pods", "nodes")]
        wait_for(lambda: not any(self.api.request("GET", path)["items"] for path in cached), "an empty cluster")

    def restart_apiserver(self) -> None:
        """Kills the API server, if it still runs, and starts it again on the same port."""
        self.apiserver.kill()
        self.apiserver.start()
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        def ready() -> bool:
            with suppress(ConnectionError, ApiFailure):
                return self.api.raw("GET", "/readyz") == b"ok"
            return False

        self.apiserver.wait_until(ready, "the API server to be ready", timeout=240)

    def load(self, objects: Iterable[Object], workers: int = 4) -> None:
        load(self.api, objects, workers)

    def start_controllers(self, controllers: Sequence[str] = CONTROLLERS) -> Process:
        flags = ["--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"]
        flags.append("--horizontal-pod-autoscaler-sync-period=1s")
        program = self._programs["kube-controller-manager"]
        return self.run([program, f"--kubeconfig={self.kubeconfig}", f"--controllers={','.join(controllers)}", *flags])

    def start_scheduler(self, config: Object | None = None, verbosity: int = 0) -> Process:
        """Runs kube-scheduler, by default with no Lease and no rate limit, and waits until its caches are full."""
        document = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
        settings: Object = {"leaderElection": {"leaderElect": False}} | document | (config or {})
        connection = {"qps": 100_000, "burst": 100_000} | settings.get("clientConnection", {})
        file = self.write(
            "scheduler", settings | {"clientConnection": connection | {"kubeconfig": str(self.kubeconfig)}}
        )
        self.scheduler_port = free_port()
        flags = [
            *self._serving_flags("kube-scheduler", self.scheduler_port),
            "--authorization-always-allow-paths=/readyz,/metrics",
        ]
        scheduler = self.run([self._programs["kube-scheduler"], f"--config={file}", f"-v={verbosity}", *flags])
        scheduler.wait_until(lambda: self.scrape(self.scheduler_port, "/readyz"), "kube-scheduler to be ready", 600)
        return scheduler

    def start_kubelets(
        self, ready_after: float = 0, gone_after: float = 0, starts: Callable[[Object], bool] = lambda _: True
    ) -> Kubelets:
        if self._kubelets:
            self._kubelets.stop()
        self._kubelets = Kubelets(self.api, ready_after, gone_after, starts)
        return self._kubelets

    def program(self, name: str) -> Path:
        return self._programs[name]

    def run(self, command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Process:
        """Starts any program, to be ended at the next reset."""
        process = Process(command, self.folder / f"{Path(command[0]).name}-{next(self._numbers)}.log", env)
        self._clients.append(process)
        return process

    def trimtab(self, *arguments: str | Path, env: Mapping[str, str] | None = None) -> Process:
        """Stand-in pods crash only when told to, so a move waits for no proof unless `--min-ready` is given."""
        if arguments and arguments[0] in ("descheduler", "drain", "move"):
            arguments = arguments[0], "--min-ready=0s", *arguments[1:]
        return self.run([sys.executable, "-m", "trimtab", *arguments], env)

    def scrape(self, port: int, path: str = "/metrics") -> str | None:
        """A page of an HTTPS server on loopback, whatever its certificate; None unless it answers 200."""
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls))
        with suppress(OSError), opener.open(f"https://127.0.0.1:{port}{path}", timeout=60) as response:
            return str(response.read().decode())
        return None

    def token_for(self, service_account: str) -> str:
        """A token for "namespace/name". The ServiceAccount is made if it does not exist."""
        namespace, name = service_account.split("/")
        if not self.api.get("ServiceAccount", service_account):
            self.load(
                [{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": namespace, "name": name}}]
            )
        path = self.api.path("ServiceAccount", service_account, "token")
        return str(self.api.request("POST", path, {"spec": {"expirationSeconds": 86400}})["status"]["token"])

    def kubeconfig_for(self, service_account: str) -> Path:
        return self.write_kubeconfig({"token": self.token_for(service_account)})

    def write_kubeconfig(self, user: Object, cluster: Object | None = None) -> Path:
        """A kubeconfig with that user entry; `cluster` adds to the cluster entry, or overrides its server."""
        server = {"server": self.url, "certificate-authority": str(self.authority.ca_file)} | (cluster or {})
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": server}],
            "users": [{"name": "lab", "user": user}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
            "current-context": "lab",
        }
        return self.write("kubeconfig", config)

    def write(self, name: str, document: object) -> Path:
        """Saves a document as JSON, which is YAML too, in a new file."""
        file = self.folder / f"{name}-{next(self._numbers)}.yaml"
        file.write_text(json.dumps(document))
        return file

    def _serve(self, name: str, flags: Sequence[str]) -> Process:
        self._servers.append(Process([self._programs[name], *flags], self.folder / f"{name}.log"))
        return self._servers[-1]

    def _serving_flags(self, name: str, port: int) -> list[str]:
        cert, key = self.authority.issue(name)
        return [
            "--bind-address=127.0.0.1",
            f"--secure-port={port}",
            f"--tls-cert-file={cert}",
            f"--tls-private-key-file={key}",
        ]

    def _etcd_arguments(self) -> list[str]:
        clients, peers = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{free_port()}"
        return [
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            f"--quota-backend-bytes={8 << 30}",
            "--unsafe-no-fsync",
            # This etcd is too old for the API server to ask it for progress, which bookmarks need.
            "--experimental-watch-progress-notify-interval=500ms",
        ]

    def _apiserver_arguments(self) -> list[str]:
        tokens = self.folder / "tokens.csv"
        tokens.write_text(f"{self.token},admin,admin,system:masters\n")
        public, private = self.authority.issue("service-accounts")
        return [
            *self._serving_flags("kube-apiserver", self.port),
            f"--etcd-servers=http://127.0.0.1:{self.etcd_port}",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--client-ca-file={self.authority.ca_file}",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            f"--service-account-issuer={self.url}",
            f"--service-account-key-file={public}",
            f"--service-account-signing-key-file={private}",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            "--allow-privileged",
        ]
