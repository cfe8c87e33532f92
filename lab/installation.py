"""Installs the last commit as users do, from a wheel and from a git URL, and tries it far from the checkout.

It needs the package index, so it is no part of `make test`. The release workflow runs it.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

from lab.controlplane.process import Process, free_port, isolated_environment

_ROOT = Path(__file__).parents[1]
_FILES = ("-f", "drifted/cluster.yaml", "--policy-config-file", "drifted/policy.yaml")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="trimtab-installation-") as name:
        folder = Path(name)
        subprocess.run(["git", "clone", "--quiet", _ROOT, folder / "clone"], check=True)
        shutil.copytree(folder / "clone" / "examples" / "drifted", folder / "drifted")
        _pip("wheel", "--no-deps", "--wheel-dir", folder, folder / "clone")
        shutil.rmtree(folder / "clone")
        for source, requirement in {"wheel": next(folder.glob("*.whl")), "git": f"git+{_ROOT.as_uri()}"}.items():
            subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / source], check=True)
            _pip("--python", folder / source, "install", str(requirement))
            print(f"From the {source} source: {_try(folder / source / 'bin' / 'trimtab', folder)}", flush=True)


def _pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments], check=True)


def _try(program: Path, folder: Path) -> str:
    def output(*arguments: str) -> str:
        return subprocess.check_output([program, *arguments], cwd=folder, env=isolated_environment(folder), text=True)

    tour, moves = output("demo"), json.loads(output("plan", *_FILES, "-o", "json"))["moves"]
    if not (tour and moves):
        raise SystemExit("the tour printed nothing, or the plan has no moves")
    return (
        f"demo printed {len(tour.splitlines())} lines, plan made {len(moves)} moves, ui served {_page(program, folder)}"
    )


def _page(program: Path, folder: Path) -> str:
    port, opener = free_port(), urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def fetch(path: str) -> str:
        with opener.open(f"http://127.0.0.1:{port}/{path}", timeout=60) as answer:
            return str(answer.read().decode())

    command: list[str | Path] = [program, "ui", "-f", folder / "drifted" / "cluster.yaml", f"--port={port}"]
    server = Process(command, program.with_name("ui.log"))
    try:
        server.wait_for_log("The page is at")
        assets = [fetch(path) for path in re.findall(r'(?:src|href)="([\w./-]+\.(?:js|css))"', fetch(""))]
        if not (assets and json.loads(fetch("api/scenes/0/map"))):
            raise SystemExit("the page has no scripts, or no map")
        return f"its map and {len(assets)} assets"
    finally:
        server.kill()


if __name__ == "__main__":
    main()
