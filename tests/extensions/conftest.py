import shutil
import sys
import tomllib
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugins"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """An empty folder on the import path."""
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    yield folder
    for name, module in list(sys.modules.items()):
        if str(folder) in str(vars(module).get("__file__")):
            del sys.modules[name]


@pytest.fixture
def install(site):
    """Leaves in `site` what an installer would for a package with these entry points."""

    def install(name, version, entry_points):
        about = site / f"{name.replace('-', '_')}-{version}.dist-info"
        about.mkdir()
        (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        lines = [
            f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in each.items()) for group, each in entry_points.items()
        ]
        (about / "entry_points.txt").write_text("".join(lines))
        sys.path_importer_cache.pop(str(site), None)

    return install


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Works in a copy of the example's folder."""
    folder = Path(shutil.copytree(EXAMPLE, tmp_path / "example"))
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def install_example(example, site, install):
    def install_example():
        project = tomllib.loads((example / "pyproject.toml").read_text())["project"]
        shutil.copytree(example / "trimtab_costs", site / "trimtab_costs")
        install(project["name"], project["version"], project["entry-points"])

    return install_example
