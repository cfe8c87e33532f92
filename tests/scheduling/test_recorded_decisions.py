"""The engine against what kube-scheduler 1.34.3 decided for 360 pods on three clusters."""

import gzip
import json
from pathlib import Path

import pytest

from trimtab.cluster.loading import load_dumps
from trimtab.objects.decoder import Decoder
from trimtab.scheduling.config import load_scheduler_config
from trimtab.scheduling.engine import Engine

DATA = Path(__file__).parents[1] / "data" / "conformance"


@pytest.mark.parametrize("name", ["cluster-1", "cluster-2", "cluster-3"])
def test_feasible_nodes_scores_and_messages_are_kube_schedulers(name):
    cluster = load_dumps([str(DATA / name / "cluster.json.gz")])
    engine = Engine(load_scheduler_config(str(DATA / "scheduler-config.yaml")))
    recorded = json.loads(gzip.decompress((DATA / name / "decisions.json.gz").read_bytes()))
    assert len(recorded) == 120
    for real in recorded:
        ours = engine.decide(Decoder().convert(real["pod"]), cluster)
        assert ours.message == real["message"], ours.pod.key
        if real["scores"]:
            assert {node: ours.scores(node) for node in ours.feasible_nodes} == real["scores"], ours.pod.key
            assert real["node"] in ours.best_nodes
        else:
            assert ours.feasible_nodes == ([real["node"]] if real["node"] else []), ours.pod.key
