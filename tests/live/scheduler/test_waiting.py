import pytest

from trimtab import testing
from trimtab.errors import PluginError
from trimtab.live.scheduler.waiting import Waiting
from trimtab.scheduling.config import parse_scheduler_config
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.framework import Plugin
from trimtab.scheduling.queue import Queue
from trimtab.scheduling.registry import PLUGINS


class Erratic(Plugin):
    def queue_key(self, pod):
        return ({"text": "a", "large": 2.5, "small": 1}.get(pod.name),)


def test_a_queue_key_that_cannot_be_compared_keeps_out_only_its_own_pod():
    sorting = {"enabled": [{"name": "Erratic"}], "disabled": [{"name": "*"}]}
    config = parse_scheduler_config(
        {"profiles": [{"plugins": {"queueSort": sorting}}]}, {**PLUGINS, "Erratic": Erratic}
    )
    cluster = testing.cluster(map(testing.pod, ("text", "large", "small", "none")))
    waiting = Waiting(Queue(), Engine(config), cluster)
    with pytest.raises(PluginError, match="Erratic: queue_key gave a NoneType"):
        waiting.admit(cluster.pods["default/none"])
    for name in ("text", "large", "small"):
        waiting.admit(cluster.pods[f"default/{name}"])
    assert [entry.pod.name for entry in iter(lambda: waiting.queue.take(0), None)] == ["small", "large", "text"]
