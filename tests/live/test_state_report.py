import logging
import os
import signal

from trimtab.cluster.state import Cluster
from trimtab.live.state_report import digests, reporting_state
from trimtab.objects.decoder import Decoder
from trimtab.testing import node, pod

OBJECTS = [Decoder().convert(each) for each in (node("a"), node("b"), pod("bound", on="a", cpu="1"), pod("waiting"))]


def differing(cluster):
    fresh = digests(Cluster(OBJECTS))
    return {part for part, digest in digests(cluster).items() if digest != fresh[part]}


def test_order_and_history_have_no_effect():
    cluster = Cluster([Decoder().convert(node("gone")), *reversed(OBJECTS)])
    cluster.remove("Node", "gone")
    assert not differing(cluster)


def test_a_missed_change_shows():
    cluster = Cluster(OBJECTS)
    cluster.put(cluster.pods["default/bound"].changed(node_name="b"))
    assert differing(cluster) == {"Pod", "requested"}


def test_a_total_that_has_drifted_shows():
    cluster = Cluster(OBJECTS)
    cluster.columns.requested.add(cluster.columns.row_of["a"], {"cpu": 1}, 1)
    assert differing(cluster) == {"requested"}


async def test_the_signal_logs_it(caplog, until):
    caplog.set_level(logging.INFO, "trimtab")
    async with reporting_state(cluster := Cluster(OBJECTS)):
        os.kill(os.getpid(), signal.SIGUSR2)
        await until(lambda: caplog.records)
    assert [(record.message, record.fields) for record in caplog.records] == [("State", digests(cluster))]
