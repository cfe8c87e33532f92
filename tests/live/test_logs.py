import json
import logging

import pytest

from trimtab.live.logs import Log, configure_logging


@pytest.fixture(autouse=True)
def restored_handlers(monkeypatch):
    monkeypatch.setattr(logging.getLogger(), "handlers", [])


def test_text_cannot_forge_a_line_or_steer_the_terminal(capsys):
    configure_logging("text")
    Log("trimtab.test").info("Evicted 100%\x9b", pod="a/b", reason="x\nERROR \x1b[2J\u202e")
    Log("trimtab.test").debug("Hidden")
    line = capsys.readouterr().err.partition(" ")[2]
    assert line == 'INFO Evicted 100%\\x9b pod=a/b reason="x\\nERROR \\u001b[2J\\u202e"\n'


def test_json(capsys):
    configure_logging("json", verbosity=4)
    Log("trimtab.test").debug("Pod stays", pod="a/b", error=ValueError("no"))
    entry = json.loads(capsys.readouterr().err)
    assert entry == {"ts": entry["ts"], "level": "debug", "msg": "Pod stays", "pod": "a/b", "error": "no"}
