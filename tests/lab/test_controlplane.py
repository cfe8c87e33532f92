import signal
import subprocess
import sys

import psutil
import pytest

from lab import programs
from lab.controlplane import wait_for


def test_a_child_dies_when_its_parent_is_killed(tmp_path, pytestconfig):
    script = (
        "import sys, pathlib; from lab.controlplane import Process; "
        "child = Process(['sleep', '200'], pathlib.Path(sys.argv[1])); print(child.pid, flush=True); input()"
    )
    command, pipe = [sys.executable, "-c", script, tmp_path / "log"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=pytestconfig.rootpath) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.send_signal(signal.SIGKILL)

    def dead():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait_for(dead)


def test_programs_come_from_the_folder_in_the_setting(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIMTAB_PROGRAMS", str(tmp_path))
    with pytest.raises(programs.MissingProgram, match="TRIMTAB_PROGRAMS"):
        programs.find("etcd")
    (tmp_path / "etcd").touch(mode=0o755)
    assert programs.find("etcd") == tmp_path / "etcd"
    assert programs.locate("etcd", "1.32.3") is None
