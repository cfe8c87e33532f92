"""What a process cost, and how the results are printed."""

import os
import platform
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from lab.controlplane.process import isolated_environment


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: bytes
    finished: bool

    def __str__(self) -> str:
        ending = "" if self.finished else ", unfinished"
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} CPU-s, {self.megabytes:,.0f} MB{ending}"


def run(command: Sequence[str | Path], limit: float = 900) -> Cost:
    """Runs a program to its end, or for `limit` seconds."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        began = time.monotonic()
        child = subprocess.Popen(command, stdout=out, stderr=errors, env=isolated_environment(Path(home)))
        timer = threading.Timer(limit, child.kill)
        timer.start()
        # Sampled, since the kernel's own figure at exit starts from the size of this much larger parent.
        peak = 0.0
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            peak = peak_megabytes(child.pid) or peak
            time.sleep(0.01)
        timer.cancel()
        child.returncode, seconds = os.waitstatus_to_exitcode(ended[1]), time.monotonic() - began
        out.seek(0)
        errors.seek(0)
        if child.returncode and seconds < limit:
            raise RuntimeError(f"{command[0]} ended with {child.returncode}: {errors.read()[-2000:].decode()}")
        return Cost(seconds, ended[2].ru_utime + ended[2].ru_stime, peak, out.read(), not child.returncode)


def peak_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith("VmHWM:")), 0.0)


def hardware() -> str:
    models = (
        line.partition(":")[2].strip() for line in Path("/proc/cpuinfo").read_text().splitlines() if "name" in line
    )
    memory = psutil.virtual_memory().total / 2**30
    model = next(models, platform.machine())
    return f"{os.cpu_count()} cores of {model}, {memory:.0f} GiB, Python {platform.python_version()}"


def say(label: str, result: object) -> None:
    print(f"{label:<44}{result}", flush=True)
