"""Names a process in its claims, so that a later one on the same machine need not wait for a dead one's to lapse."""

import hashlib
import os
import secrets
import socket
from functools import cache
from pathlib import Path


def new_runner() -> str:
    return f"{_machine()}-{os.getpid()}-{secrets.token_hex(3)}"


def is_dead(runner: str) -> bool:
    """Only if that is certain."""
    machine, _, rest = runner.partition("-")
    pid = rest.partition("-")[0]
    if machine != _machine() or not pid.isdecimal() or not 0 < int(pid) < 2**31:
        return False
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


@cache
def _machine() -> str:
    """Containers may share a host name and not their process ids, and machines may share a name."""
    processes, boot = Path("/proc/self/ns/pid"), Path("/proc/sys/kernel/random/boot_id")
    linux = f"{processes.readlink()} {boot.read_text()}" if processes.exists() and boot.exists() else ""
    return hashlib.sha256(f"{socket.gethostname()} {linux}".encode()).hexdigest()[:8]
