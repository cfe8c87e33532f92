"""Objects that no API server would store are refused before they take the memory."""

import json
import resource
import subprocess
import sys

import pytest

from trimtab import InputError, load_dump
from trimtab.testing import node, pod

MIB = 1 << 20
NODE = json.dumps(node("a"))


def test_an_item_of_a_list_may_not_pass_the_size_limit(tmp_path):
    large = json.dumps(pod("p", annotations={"a": "x" * 33 * MIB}))
    (file := tmp_path / "dump").write_text(f'{{"kind": "List", "items": [{NODE}, {large}, {NODE}]}}')
    with pytest.raises(InputError, match="larger than the limit of 32 MiB"):
        load_dump(str(file))


def crowded(count):
    return '{"kind": "Pod", "metadata": {"name": "p"}, "spec": {"containers": [' + "{}," * count + "{}]}}"


def after_a_large_item():
    """The window has grown, and holds the crowded pod among others."""
    small, large = json.dumps(pod("small")), json.dumps(pod("large", annotations={"a": "x" * 17 * MIB}))
    return f"[{NODE}, {small}, {small}, {large}, {small}, {crowded(4_000_000)}, {small}, {small}]"


DUMPS = {
    "in a list": lambda: f"[{NODE}, {crowded(10_000_000)}]",
    "alone": lambda: NODE + crowded(10_000_000),
    "in a run": after_a_large_item,
    "of plain values": lambda: NODE + crowded(0).replace("{}", "0," * 10_000_000 + "0"),
    "a list in a list": lambda: '[{"kind": "PodList", "items": [' + "{}," * 10_000_000 + "{}]}]",
}


@pytest.mark.parametrize("shape", DUMPS)
def test_millions_of_values_are_refused_within_a_small_memory(tmp_path, shape):
    (file := tmp_path / "dump").write_text(DUMPS[shape]())
    done = subprocess.run(
        [sys.executable, "-m", "trimtab", "place", "-f", file],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (1000 * MIB, 1000 * MIB)),
    )
    assert done.returncode == 2 and "more than the limit of" in " ".join(done.stderr.split()), done.stderr[-500:]
