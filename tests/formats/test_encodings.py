"""Every reader of text takes every encoding."""

import json

import pytest

from tests.sentinel.scrapes import exposition
from trimtab import load_dump
from trimtab.cli.flags.web_flags import _token
from trimtab.sentinel.sources.access import read_secret
from trimtab.sentinel.sources.metrics import read_file
from trimtab.testing import node

TOKEN = "0123456789abcdef"
pytestmark = pytest.mark.filterwarnings("ignore:The dump has no")


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["bare", "marked"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_tokens_scrapes_and_dumps_read_alike(tmp_path, encoding, mark):
    def saved(text):
        (file := tmp_path / "file").write_text(mark + text, encoding, newline="\r\n")
        return file

    assert _token(saved(TOKEN + "\n")) == read_secret(saved(TOKEN + "\n"), "--flag") == TOKEN
    assert sum(read_file(str(saved(exposition(12, 3).decode()))).counts.evicted.values()) == 12
    assert list(load_dump(str(saved(json.dumps(node("a"))))).nodes) == ["a"]


def test_a_binary_file_in_a_folder_is_left_alone(tmp_path):
    (tmp_path / "nodes.json").write_text(json.dumps(node("a")))
    (tmp_path / "recording.mp4").write_bytes(b"\0\0\0\x18ftypmp42")
    assert list(load_dump(str(tmp_path)).nodes) == ["a"]
