from datetime import UTC, datetime

import pytest

from trimtab.objects.decoder import Decoder
from trimtab.scheduling.queue_hints import ANY_CHANGE, Change, awaited_after, changes, is_edited
from trimtab.scheduling.registry import DEFAULT_PLUGINS, PLUGINS
from trimtab.testing import node, pod, volume

read = Decoder().convert
RUNNING, WAITING, NODE = read(pod("p", on="a", cpu=2)), read(pod("p", cpu=2)), read(node("a"))
LEFT = {Change.ROOM_FREED, Change.NEIGHBOURS}
CASES = {
    "a pod is created": (None, WAITING, set()),
    "a pod is bound": (WAITING, RUNNING, {Change.NEIGHBOURS}),
    "a pod gets ready": (RUNNING.changed(ready=False), RUNNING, set()),
    "a pod is relabelled": (RUNNING, read(pod("p", on="a", cpu=2, labels={"a": "b"})), {Change.NEIGHBOURS}),
    "a pod shrinks": (RUNNING, read(pod("p", on="a", cpu=1)), {Change.ROOM_FREED}),
    "a pod terminates": (RUNNING, RUNNING.changed(deleted=datetime(2026, 1, 1, tzinfo=UTC)), {Change.NEIGHBOURS}),
    "a pod finishes": (RUNNING, RUNNING.changed(phase="Succeeded"), LEFT),
    "a pod is gone": (RUNNING, None, LEFT),
    "a nomination is cleared": (WAITING.changed(nominated_node="a"), WAITING, LEFT),
    "a pod takes its nominated room": (WAITING.changed(nominated_node="a"), RUNNING, {Change.NEIGHBOURS}),
    "a pod lands beside its nominated room": (WAITING.changed(nominated_node="b"), RUNNING, LEFT),
    "a node joins": (None, NODE, {Change.NODE_ADDED}),
    "a node's heartbeat": (NODE, read(node("a")), set()),
    "a node is uncordoned": (read(node("a", unschedulable=True)), NODE, {Change.NODE_TAINTS, Change.OTHER}),
    "a node grows": (NODE, read(node("a", cpu=8)), {Change.NODE_SIZE, Change.OTHER}),
    "a node leaves": (NODE, None, {Change.NODE_LABELS, Change.OTHER}),
    "a volume is made": (None, read(volume("data")[0]), {Change.STORAGE}),
}


@pytest.mark.parametrize(("old", "new", "expected"), CASES.values(), ids=CASES)
def test_changes(old, new, expected):
    assert set(changes(old, new)) == expected


def test_every_default_filter_says_what_could_help_and_other_plugins_await_anything():
    filters = [name for name, _ in DEFAULT_PLUGINS if PLUGINS[name].implements("filter")]
    assert all(Change.NODE_ADDED in awaited_after([name]) != ANY_CHANGE for name in filters)
    assert awaited_after(["NodePorts", "Extender"]) == ANY_CHANGE


def test_a_change_of_status_is_no_edit():
    assert not is_edited(WAITING, WAITING.changed(resource_version="9", packed_status=b"", nominated_node="a"))
    assert is_edited(WAITING, read(pod("p", cpu=2, tolerations=[{"operator": "Exists"}])))
