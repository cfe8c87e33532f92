"""Runs a kubeconfig's credential plugin as kubectl does: its prompts are seen, wherever our own output goes."""

import base64
import json
import os
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from trimtab.kube.errors import CredentialsError

_EXTENSION = "client.authentication.k8s.io/exec"
_LAST_WORDS = 500


class Grant(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None

    def as_user(self) -> dict[str, str]:
        """The fields of a kubeconfig's user that say the same."""
        pems = {"client-certificate-data": self.client_certificate_data, "client-key-data": self.client_key_data}
        fields = {name: base64.b64encode(pem.encode()).decode() for name, pem in pems.items() if pem}
        return fields | ({"token": self.token} if self.token else {})


class _Answer(msgspec.Struct, rename="camel"):
    api_version: str
    status: Grant


def run_plugin(config: Mapping[str, Any], cluster: Mapping[str, Any], kubeconfig: Path) -> Grant:
    """`config` is the user's `exec`. It blocks, and raises CredentialsError."""

    def failure(cause: str) -> CredentialsError:
        return CredentialsError(f"the credential plugin in kubeconfig {kubeconfig} failed: {' '.join(cause.split())}")

    if missing := next((key for key in ("command", "apiVersion") if not config.get(key)), None):
        raise failure(f"its entry has no {missing}")
    command, mode = config["command"], config.get("interactiveMode")
    interactive = mode != "Never" and os.isatty(0)
    if mode == "Always" and not interactive:
        raise failure("its interactiveMode is Always, and standard input is not a terminal")
    arguments = [str(word) for word in (command, *(config.get("args") or ()))]
    try:
        code, output, said = _run(arguments, _environment(config, cluster, interactive), kubeconfig.parent, interactive)
    except OSError as error:
        raise failure(f"cannot run {command}: {error.strerror}. {config.get('installHint') or ''}") from None
    if code:
        raise failure(f"{command} exited with code {code}" + (f": {said}" if said else ""))
    try:
        answer = msgspec.json.decode(output, type=_Answer)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise failure(f"{command} printed no ExecCredential ({error})") from None
    grant = answer.status
    if answer.api_version != config["apiVersion"]:
        raise failure(f"{command} answered in {answer.api_version}, not {config['apiVersion']}")
    if not grant.as_user() or bool(grant.client_certificate_data) != bool(grant.client_key_data):
        raise failure(f"{command} gave neither a token, nor a certificate with its key")
    return grant


def _environment(config: Mapping[str, Any], cluster: Mapping[str, Any], interactive: bool) -> dict[str, str]:
    spec: dict[str, Any] = {"interactive": interactive}
    if config.get("provideClusterInfo"):
        spec["cluster"] = dict(cluster)
        for extension in cluster.get("extensions") or ():
            if extension["name"] == _EXTENSION:
                spec["cluster"]["config"] = extension["extension"]
    question = json.dumps({"apiVersion": config["apiVersion"], "kind": "ExecCredential", "spec": spec}, default=str)
    own = {each["name"]: str(each["value"]) for each in config.get("env") or ()}
    return {**os.environ, **own, "KUBERNETES_EXEC_INFO": question}


def _run(arguments: list[str], env: dict[str, str], folder: Path, interactive: bool) -> tuple[int, bytes, str]:
    """Gives the exit code, the output, and the last words on standard error unless a terminal has shown them."""
    said, (reader, writer) = bytearray(), os.pipe()

    def pass_on() -> None:
        with open(reader, "rb", buffering=0) as pipe:
            while data := pipe.read(1 << 16):
                said[:] = (said + data)[-_LAST_WORDS:]
                with suppress(OSError):
                    os.write(2, data)

    (listener := threading.Thread(target=pass_on, daemon=True)).start()
    try:
        stdin, stderr = None if interactive else subprocess.DEVNULL, None if os.isatty(2) else writer
        done = subprocess.run(arguments, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, cwd=folder, env=env)
    finally:
        os.close(writer)
    listener.join(1)  # A browser that the plugin started may keep the pipe open.
    return done.returncode, done.stdout, said.decode(errors="replace").strip()
