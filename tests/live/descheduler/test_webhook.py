import base64
import json
from datetime import UTC, datetime, timedelta

import aiohttp
import pytest
from aiohttp import web

from tests.descheduling.cycle.world import put, services
from tests.descheduling.plans import TAINTS, commands
from trimtab.descheduling.cycle.attempts import Attempt
from trimtab.live.moves.ways.webhook import GATE, PATH, Webhook
from trimtab.live.server import serve
from trimtab.testing import workload


def review(app="app00", spec=None, **request):
    pod = workload(app, [None], **(spec or {}))[1]
    return {"request": {"uid": "7", "operation": "CREATE", "namespace": "default", "object": pod} | request}


@pytest.fixture
async def served():
    state = services(2)
    webhook, app = Webhook(state), web.Application()
    move = commands(state, TAINTS, steer=True)[0]
    webhook.expect(Attempt.of(move, state, datetime.now(UTC), timedelta(minutes=5)))
    app.router.add_post(PATH, webhook.handle)
    async with serve(app, "127.0.0.1", 0) as port, aiohttp.ClientSession() as session:

        async def ask(body):
            data = body if isinstance(body, bytes) else json.dumps(body)
            async with session.post(f"http://127.0.0.1:{port}{PATH}", data=data) as answer:
                response = (await answer.json())["response"]
            assert (answer.status, response["allowed"]) == (200, True)
            return json.loads(base64.b64decode(response["patch"])) if "patch" in response else None

        yield ask, webhook, state


async def test_it_gates_one_pod_of_the_awaited_owner_and_no_other(served):
    ask, _, _ = served
    others = review("app01"), review(dryRun=True), review(operation="UPDATE"), review(spec={"nodeName": "a"})
    assert [await ask(each) for each in others] == [None] * 4
    assert await ask(review()) == [{"op": "add", "path": "/spec/schedulingGates", "value": [{"name": GATE}]}]
    assert await ask(review()) is None


async def test_other_gates_stay(served):
    (patch,) = await served[0](review(spec={"schedulingGates": [{"name": "theirs"}]}))
    assert patch["path"] == "/spec/schedulingGates/-"


@pytest.mark.parametrize("cause", ["another replica answered", "the move ended", "the process is ending"])
async def test_it_gates_nothing_once_no_replacement_is_awaited(served, cause):
    ask, webhook, state = served
    if cause == "another replica answered":
        put(state, workload("app00", [None] * 3)[3])
    elif cause == "the move ended":
        webhook.keep_only([])
    else:
        webhook.is_open = False
    assert await ask(review()) is None


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"\xff\xfe",
        b'{"request": {"uid": "\xff"}}',
        b'{"x":' + b"[" * 100_000,
        b" " * (9 << 20),
        {},
        {"request": None},
        review(object=None),
        review(object={"kind": "Pod", "spec": 3}),
    ],
    ids=range(10),
)
async def test_a_bad_request_is_answered_and_refuses_nothing(served, body):
    assert await served[0](body) is None
    assert await served[0](review())
