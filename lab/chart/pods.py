"""Runs an installed pod template as a kubelet would, without a container.

The command, environment, volumes and ServiceAccount are those on the API server. Only what needs a container or a
cluster network is translated: mount paths become folders, and addresses become loopback ports.
"""

import base64
import http.client
import re
import ssl
import sys
import tempfile
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

from lab.chart.helm import NAMESPACE, RELEASE
from lab.controlplane import ControlPlane, Object, free_port

_LAUNCHER = """#!{python}
import pathlib, trimtab.cli.app, trimtab.kube.credentials
trimtab.kube.credentials.SERVICE_ACCOUNT = pathlib.Path({account!r})
trimtab.cli.app.main()
"""


def template_of(plane: ControlPlane, component: str) -> Object:
    key = f"{NAMESPACE}/{RELEASE}-{component}"
    if owner := plane.api.get("Deployment", key) or plane.api.get("Job", key):
        return dict(owner["spec"]["template"])
    return dict(_installed(plane, "CronJob", f"{RELEASE}-{component}")["spec"]["jobTemplate"]["spec"]["template"])


class LocalPod:
    """`services` says which pod answers for each component's Service."""

    def __init__(self, plane: ControlPlane, component: str, services: Mapping[str, "LocalPod"] | None = None) -> None:
        self._plane, self._services = plane, services or {}
        self.template = template_of(plane, component)
        self.container = self.template["spec"]["containers"][0]
        self.port = free_port()
        self.root = Path(tempfile.mkdtemp(prefix=component, dir=plane.folder))
        self._mount_volumes()
        self._environment = self._prepare_image()
        for container in self.template["spec"].get("initContainers", ()):
            process = plane.run(self._command(container), self._environment)
            if process.wait(300):
                raise RuntimeError(f"{container['name']} failed:\n{process.log()}")
        variables = {each["name"]: self._local(each["value"]) for each in self.container.get("env", ())}
        self.process = plane.run([*self._command(self.container), *self._listening()], self._environment | variables)

    def wait_until_ready(self) -> None:
        for name in ("startupProbe", "livenessProbe", "readinessProbe"):
            self._await_probe(name)

    def bearer(self) -> dict[str, str]:
        """The header that the web page asks for."""
        return {"Authorization": f"Bearer {(self.root / 'etc/token/token').read_text()}"}

    def ask(self, path: str, headers: Mapping[str, str] | None = None, body: str | None = None) -> tuple[int, str]:
        """The status, which is 0 if nothing listens, and the body."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        if self.container["readinessProbe"]["httpGet"]["scheme"] == "HTTPS":
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60, context=tls)
        with closing(connection), suppress(OSError):
            connection.request(
                "POST" if body else "GET", path, body, {"Content-Type": "application/json", **(headers or {})}
            )
            answer = connection.getresponse()
            return answer.status, answer.read().decode()
        return 0, ""

    def _await_probe(self, name: str) -> None:
        path = self.container[name]["httpGet"]["path"]
        self.process.wait_until(lambda: self.ask(path)[0] == 200, f"its {name}", 300)

    def _listening(self) -> list[str]:
        """The last mention of a flag wins."""
        if "ports" not in self.container:
            return []
        flag = "--port" if self.container["name"] == "ui" else "--secure-port"
        return ["--bind-address=127.0.0.1", f"{flag}={self.port}"]

    def _command(self, container: Object) -> list[str]:
        program, *words = (self._local(word) for word in (*container["command"], *container["args"]))
        return [str(self.root / "bin" / program) if program == "trimtab" else program, *words]

    def _local(self, word: str) -> str:
        for mount in self.container.get("volumeMounts", ()):
            word = word.replace(mount["mountPath"], f"{self.root}{mount['mountPath']}")
        return re.sub(rf"{RELEASE}-(\w+)\.{NAMESPACE}\.svc:(\d+)", self._resolve, word)

    def _resolve(self, address: re.Match[str]) -> str:
        (port,) = _installed(self._plane, "Service", f"{RELEASE}-{address[1]}")["spec"]["ports"]
        if port["port"] != int(address[2]):
            raise RuntimeError(f"no Service listens at {address[0]}")
        return f"127.0.0.1:{self._services[address[1]].port}"

    def _mount_volumes(self) -> None:
        volumes = {volume["name"]: volume for volume in self.template["spec"].get("volumes", ())}
        for mount in self.container.get("volumeMounts", ()):
            (folder := Path(f"{self.root}{mount['mountPath']}")).mkdir(parents=True)
            for name, text in self._files(volumes[mount["name"]]).items():
                (folder / name).write_text(text)

    def _files(self, volume: Object) -> dict[str, str]:
        if source := volume.get("configMap"):
            return dict(_installed(self._plane, "ConfigMap", source["name"])["data"])
        if source := volume.get("secret"):
            data = _installed(self._plane, "Secret", source["secretName"])["data"]
            items = source.get("items") or [{"key": key, "path": key} for key in data]
            return {item["path"]: base64.b64decode(data[item["key"]]).decode() for item in items}
        if source := volume.get("persistentVolumeClaim"):
            _installed(self._plane, "PersistentVolumeClaim", source["claimName"])
        return {}

    def _prepare_image(self) -> dict[str, str]:
        """A `trimtab` on PATH that finds the pod's token, and the variables that lead it to the API server."""
        account, program = self.root / "account", self.root / "bin" / "trimtab"
        name = self.template["spec"]["serviceAccountName"]
        _installed(self._plane, "ServiceAccount", name)
        account.mkdir()
        (account / "token").write_text(self._plane.token_for(f"{NAMESPACE}/{name}"))
        (account / "namespace").write_text(NAMESPACE)
        (account / "ca.crt").write_bytes(self._plane.authority.ca_file.read_bytes())
        program.parent.mkdir()
        program.write_text(_LAUNCHER.format(python=sys.executable, account=str(account)))
        program.chmod(0o755)
        return {
            "PATH": f"{program.parent}:/usr/bin:/bin",
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT": str(self._plane.port),
        }


def _installed(plane: ControlPlane, kind: str, name: str) -> Object:
    if (found := plane.api.get(kind, f"{NAMESPACE}/{name}")) is None:
        raise RuntimeError(f"the release has no {kind} {name}")
    return found
