"""Child programs that log to a file, see no real credentials, and cannot outlive their parent."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


def wait_for(condition: Callable[[], T | None], what: str = "a condition", timeout: float = 120) -> T:
    """Polls until the condition gives something true, and returns that."""
    deadline, pause = time.monotonic() + timeout, 0.02
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return result


def isolated_environment(home: Path) -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("KUBECONFIG", "KUBERNETES_SERVICE_", "XDG_")) and not name.lower().endswith("_proxy")
    }
    return kept | {"HOME": str(home)}


class Process:
    """A running program. Its output, across restarts, is in `log_file`."""

    def __init__(self, command: Sequence[str | Path], log_file: Path, env: Mapping[str, str] | None = None) -> None:
        self.command = [str(word) for word in command]
        self.log_file = log_file
        self._env = isolated_environment(log_file.parent) | dict(env or {})
        self.start()

    def start(self) -> None:
        with self.log_file.open("ab") as log:
            self._child = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self._env
            )
        # However this process dies, the pipe closes and the guard wakes.
        guard = f"trap '' INT TERM; read _; kill -9 {self.pid}"
        self._guard = subprocess.Popen(["sh", "-c", guard], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def running(self) -> bool:
        if self._child.poll() is None:
            return True
        self._dismiss_guard()
        return False

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def send(self, number: signal.Signals) -> None:
        self._child.send_signal(number)

    def wait(self, timeout: float = 120) -> int:
        """Waits for the program to end, and returns its exit code."""
        try:
            code = self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"{self.log_file.stem} did not end:\n{self.log()[-3000:]}") from None
        self._dismiss_guard()
        return code

    def wait_until(self, condition: Callable[[], T | None], what: str, timeout: float = 120) -> T:
        """Like `wait_for`, but gives up as soon as the program has ended, and shows its last words."""

        def check() -> T | None:
            running = self.running
            if (result := condition()) or running:
                return result
            raise TimeoutError(f"{self.log_file.stem} ended with code {self._child.returncode} before {what}")

        try:
            return wait_for(check, what, timeout)
        except TimeoutError as error:
            raise TimeoutError(f"{error}:\n{self.log()[-3000:]}") from None

    def wait_for_log(self, text: str, count: int = 1, timeout: float = 120) -> None:
        self.wait_until(lambda: self.log().count(text) >= count, f"the log line {text!r}", timeout)

    def stop(self, timeout: float = 120) -> int:
        self.send(signal.SIGTERM)
        return self.wait(timeout)

    def kill(self) -> None:
        self._child.kill()
        self.wait()

    def _dismiss_guard(self) -> None:
        """The child's id may be given to another process now."""
        if self._guard.returncode is None:
            self._guard.kill()
            self._guard.communicate()
