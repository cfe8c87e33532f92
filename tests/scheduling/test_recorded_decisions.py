"""The engine against what kube-scheduler decided: 1.34.3 on three clusters, and 1.35.4 and 1.36.2 on the first."""

import gzip
import json
from pathlib import Path

import pytest

from trimtab.cluster.loading import load_dumps
from trimtab.objects.decoder import Decoder
from trimtab.scheduling.config import load_scheduler_config
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.versions import parse_version

DATA = Path(__file__).parents[1] / "data" / "conformance"


@pytest.mark.parametrize(
    ("name", "file", "version"),
    [
        *((f"cluster-{number}", "decisions.json.gz", "1.34.3") for number in (1, 2, 3)),
        ("cluster-1", "decisions-1.35.json.gz", "1.35.4"),
        ("cluster-1", "decisions-1.36.json.gz", "1.36.2"),
    ],
)
def test_feasible_nodes_scores_and_messages_are_kube_schedulers(name, file, version):
    cluster = load_dumps([str(DATA / name / "cluster.json.gz")])
    engine = Engine(load_scheduler_config(str(DATA / "scheduler-config.yaml")), parse_version(version))
    recorded = json.loads(gzip.decompress((DATA / name / file).read_bytes()))
    assert len(recorded) == 120
    for real in recorded:
        ours = engine.decide(Decoder().convert(real["pod"]), cluster)
        assert ours.message == real["message"], ours.pod.key
        if real["scores"]:
            assert {node: ours.scores(node) for node in ours.feasible_nodes} == real["scores"], ours.pod.key
            assert real["node"] in ours.best_nodes
        else:
            assert ours.feasible_nodes == ([real["node"]] if real["node"] else []), ours.pod.key
