import asyncio
import threading
from pathlib import Path

import pytest

from tests.web.scenes import SECRET, audits, scene
from trimtab.testing import node, pod
from trimtab.web import worker

ARCHIVE = Path(__file__).parents[1] / "data/sentinel/archive-v1.db"


@pytest.fixture
def ask(served, http):
    async def start(shown):
        root = f"{(await served(shown)).page}api/scenes/0/"

        async def request(path, **body):
            async with http.post(root + path, json=body) if body else http.get(root + path) as response:
                return response.status, await (response.json() if response.ok else response.text())

        return request

    return start


async def test_the_plan_has_the_changed_nodes_and_the_disorder(ask):
    _, plan = await (await ask(scene()))("plan", edits={})
    assert [(move["from"], move["to"]) for move in plan["moves"]] == [("busy", "idle")]
    assert {name: use["after"]["cpu"] for name, use in plan["nodes"].items()} == {"busy": 50, "idle": 25}
    assert plan["disorder"]["after"].pop("nodes")["busy"] == {"violations": 0, "duplicates": 1}
    assert plan["disorder"]["before"].pop("nodes").keys() == {"busy", "tainted"}
    assert plan["disorder"] == {
        "before": {"violations": 1, "duplicates": 2, "excess": 25},
        "after": {"violations": 1, "duplicates": 1, "excess": 0},
    }


async def test_the_map_and_explanations_do_not_wait_for_the_plan(ask, monkeypatch):
    started, release, preview = threading.Event(), threading.Event(), worker.preview

    def slow_plan(*arguments):
        started.set()
        release.wait(60)
        return preview(*arguments)

    monkeypatch.setattr(worker, "preview", slow_plan)
    request = await ask(scene())
    planning = asyncio.create_task(request("plan", edits={}))
    assert await asyncio.to_thread(started.wait, 60)
    assert len((await request("map"))[1]["nodes"]) == 3
    assert (await request("explain", pod="default/web-0"))[1]["chosen"] == "idle"
    assert not planning.done()
    release.set()
    assert len((await planning)[1]["moves"]) == 1


async def test_a_large_cluster_gives_its_pods_only_on_demand(ask):
    request = await ask(scene([node(f"n{n}") for n in range(130)]))
    _, overview = await request("map")
    assert not overview["detailed"] and not any("pods" in each for each in overview["nodes"])
    assert len((await request("node?name=busy"))[1]["pods"]) == 3


async def test_a_search_puts_waiting_pods_first(ask):
    _, found = await (await ask(scene(pod("web-z"))))("pods?text=+WEB")
    assert [each["pod"] for each in found["pods"]] == [f"default/web-{end}" for end in "z012"]


async def test_questions_leave_the_cluster_as_it_was(ask):
    shown = scene()
    before, request = set(map(id, shown.cluster.objects())), await ask(shown)
    for path in ("plan", "explain", "simulation"):
        assert (await request(path, pod="default/web-0"))[0] == 200
    assert set(map(id, shown.cluster.objects())) == before


async def test_no_answer_holds_an_environment_value_or_an_annotation(ask):
    request = await ask(scene())
    answers = [await request(path) for path in ("map", "node?name=idle", "node?name=tainted", "pods", "status")]
    answers += [await request(path, pod="default/odd") for path in ("explain", "plan", "tuning", "simulation")]
    assert {status for status, _ in answers} == {200}
    assert "default/odd" in str(answers) and SECRET not in str(answers)


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("node?name=nope", {}, 404, "there is no node 'nope'"),
        ("explain", {"pod": "a/b"}, 404, "there is no pod 'a/b'"),
        ("audit?at=yesterday", {}, 400, "cannot read the request"),
        ("../7/map", {}, 404, "there is no scene '7'"),
        ("plan", {"edits": {"x": 1}}, 400, "there is no slider 'x'"),
        ("plan", {"edits": {"weight/0/ImageLocality": "high"}}, 400, "Expected `float`, got `str`"),
        ("plan", {"edit": {}}, 400, "unknown field `edit`"),
        ("simulation", {"cycles": 10**6}, 400, "<= 50"),
        ("explain", {"pod": "x" * 70_000}, 413, "Maximum request body size"),
    ],
)
async def test_a_bad_request_is_told_why(ask, path, body, status, words):
    answer = await (await ask(scene()))(path, **body)
    assert answer[0] == status and words in answer[1]


async def test_audits_come_from_the_scene_or_an_archive(ask, tmp_path):
    _, given = await (await ask(scene(audits=audits())))("audits")
    assert [each["status"] for each in given] == ["ALERT", "NOMINAL"]
    archive = tmp_path / "archive.db"
    archive.write_bytes(ARCHIVE.read_bytes())
    request = await ask(scene(archive=archive))
    assert "checks" in (await request("audits"))[1][0]
    archive.unlink()
    assert "there is no archive" in (await request("audits"))[1]
