from tests.scheduling.plugins.rows import (
    Row,
    container,
    new,
    table,
    with_status,
)
from trimtab.testing import node


def holding(name, image, mebibytes):
    return with_status(node(name), images=[{"names": [image], "sizeBytes": mebibytes * 2**20}])


def running(*images):
    return new(containers=[container(f"c{n}", image=image) for n, image in enumerate(images)])


MOUNTING = new(containers=[container("c")], volumes=[{"name": "model", "image": {"reference": "model:1"}}])
WITH_MODEL = [holding("a", "model:1", 1000), node("b")]


@table(
    Row("1.35 overlooks an image volume", WITH_MODEL, MOUNTING, scores={"a": 0, "b": 0}, version="1.35.4"),
    Row("1.36 counts it, under the same ceiling", WITH_MODEL, MOUNTING, scores={"a": 48, "b": 0}, version="1.36.2"),
    Row("1.37 raises the ceiling for it", WITH_MODEL, MOUNTING, scores={"a": 24, "b": 0}, version="1.37"),
    Row(
        "an image counts by the share of nodes that have it",
        [holding("a", "app:1", 1000), node("b")],
        running("app:1"),
        scores={"a": 48, "b": 0},
    ),
    Row(
        "no tag means latest, even after a port",
        [holding("a", "r:5000/app:latest", 1000), node("b")],
        running("r:5000/app"),
        scores={"a": 48, "b": 0},
    ),
    Row(
        "each container raises the ceiling",
        [holding("a", "app:1", 1000), node("b")],
        running("app:1", "other"),
        scores={"a": 24, "b": 0},
    ),
    Row(
        "a small image counts for nothing",
        [holding("a", "app:1", 40), node("b")],
        running("app:1"),
        scores={"a": 0, "b": 0},
    ),
)
def test_image_locality(check, row):
    check("ImageLocality", row)
