"""Finds the real programs that live tests and benchmarks run; `python -m lab.programs` installs the missing ones.

Kubernetes, etcd, Prometheus and Helm come from conda-forge, one cache folder per Kubernetes version. Chromium,
promtool and Alertmanager come from the system. A folder named in TRIMTAB_PROGRAMS is used in place of the cache.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DEFAULT_VERSION = "1.34.3"
CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
TOOLS = {"prometheus": "prometheus", "helm": "kubernetes-helm"}
DEBIAN_PACKAGES = {
    "chromium": ("chromium",),
    "promtool": ("promtool", "prometheus"),  # Older releases ship it inside prometheus.
    "prometheus-alertmanager": ("prometheus-alertmanager",),
}
_OTHER_NAMES = {"chromium": ("chromium-browser", "google-chrome"), "prometheus-alertmanager": ("alertmanager",)}


class MissingProgram(Exception):
    """A program is not installed. The message says how to get it."""


def under_ci() -> bool:
    return os.environ.get("CI", "").lower() in ("true", "1")


def cache_folder(version: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "trimtab" / "programs" / version


def locate(name: str, version: str = DEFAULT_VERSION) -> Path | None:
    """Kubernetes' own programs are never taken from PATH, where their version would be anyone's guess."""
    path = os.pathsep.join(map(str, _folders(version)))
    if name not in CONTROL_PLANE:
        path += os.pathsep + os.environ.get("PATH", "")
    found = (shutil.which(spelling, path=path) for spelling in (name, *_OTHER_NAMES.get(name, ())))
    return next((Path(file) for file in found if file), None)


def find(name: str, version: str = DEFAULT_VERSION) -> Path:
    if file := locate(name, version):
        return file
    if name in DEBIAN_PACKAGES:
        raise MissingProgram(f"{name} is not installed: apt-get install {DEBIAN_PACKAGES[name][0]}")
    raise MissingProgram(
        f"{name} for Kubernetes {version} is not installed: run `python -m lab.programs {version}` with micromamba, "
        "mamba or conda on PATH, or name a folder that holds it in TRIMTAB_PROGRAMS"
    )


def _folders(version: str) -> list[Path]:
    if not (setting := os.environ.get("TRIMTAB_PROGRAMS")):
        return [cache_folder(version) / "bin"]
    root = Path(setting)
    unversioned = [root / "bin", root] if version == DEFAULT_VERSION else []
    return [root / version / "bin", root / version, *unversioned]


def install(version: str = DEFAULT_VERSION) -> None:
    """Installs what is missing for one Kubernetes version, if there is a means to."""
    tools = TOOLS if version == DEFAULT_VERSION else {}
    manager = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not manager or os.environ.get("TRIMTAB_PROGRAMS"):
        return
    if all(locate(name, version) for name in (*CONTROL_PLANE, *tools)):
        return
    folder = cache_folder(version)
    folder.parent.mkdir(parents=True, exist_ok=True)
    verb = "install" if (folder / "conda-meta").is_dir() else "create"
    packages = [f"kubernetes-server={version}", f"kubernetes-client={version}", "etcd", *tools.values()]
    _run([manager, verb, "-y", "-q", "-p", str(folder), "--override-channels", "-c", "conda-forge", *packages])


def install_from_debian() -> None:
    """Changes the system only where that is expected: as root, or under CI with passwordless sudo."""
    missing = [name for name in DEBIAN_PACKAGES if not locate(name)]
    if not missing or not shutil.which("apt-get") or (root := _as_root()) is None:
        return
    apt = [*root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    with _no_services(root):
        _run([*apt, "update"])
        for name in missing:
            for package in DEBIAN_PACKAGES[name]:
                if _run([*apt, "install", "-y", "--no-install-recommends", package]):
                    break


def _as_root() -> list[str] | None:
    if os.geteuid() == 0:
        return []
    return ["sudo", "-n"] if under_ci() and shutil.which("sudo") and _run(["sudo", "-n", "true"]) else None


@contextmanager
def _no_services(root: list[str]) -> Iterator[None]:
    """Debian starts a service on installing it, unless policy-rc.d says no. An owner's own policy is left alone."""
    policy = "/usr/sbin/policy-rc.d"
    ours = not os.path.exists(policy)
    if ours:
        _run([*root, "sh", "-c", f"printf '#!/bin/sh\\nexit 101\\n' > {policy} && chmod 755 {policy}"])
    try:
        yield
    finally:
        if ours:
            _run([*root, "rm", "-f", policy])


def _run(command: list[str]) -> bool:
    print("+", " ".join(command), file=sys.stderr)
    return subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m lab.programs", description=__doc__)
    parser.add_argument("versions", nargs="*", default=[DEFAULT_VERSION], metavar="KUBERNETES_VERSION")
    versions = parser.parse_args().versions
    for version in versions:
        install(version)
    wanted = [(name, version) for version in versions for name in CONTROL_PLANE]
    if DEFAULT_VERSION in versions:
        install_from_debian()
        wanted += [(name, DEFAULT_VERSION) for name in (*TOOLS, *DEBIAN_PACKAGES)]
    missing = False
    for name, version in wanted:
        try:
            find(name, version)
        except MissingProgram as error:
            missing = True
            print(f"WARNING: {error}. The tests that need it will be SKIPPED.", file=sys.stderr)
    return 1 if missing and under_ci() else 0


if __name__ == "__main__":
    sys.exit(main())
