import pytest

from tests.web.scenes import scene
from trimtab.web.addresses import Room
from trimtab.web.vote.audience import RateLimit


async def test_the_room_sees_only_names_and_votes_and_needs_no_token(served, http):
    vote = (await served(scene(), token="correct-horse-battery", room=Room())).vote
    for choice in ("busy", "idle"):
        async with http.post(f"{vote}ballot", json={"node": choice}) as response:
            ballot = await response.json()
    nodes = [{"name": "busy", "votes": 0}, {"name": "idle", "votes": 1}, {"name": "tainted", "votes": 0}]
    assert ballot == {"nodes": nodes, "mine": "idle", "turn": 0, "round": 1, "news": None}
    for path in ("api/scenes", "api/scenes/0/map", "api/vote", "static/main.js"):
        async with http.get(vote + path) as response:
            assert response.status == 404


@pytest.mark.parametrize("body", [{"node": "nowhere"}, {"node": 1}, {"node": "idle", "votes": 9}, []])
async def test_a_bad_vote_is_not_counted(served, http, body):
    vote = (await served(scene(), room=Room())).vote
    async with http.post(f"{vote}ballot", json=body) as response:
        assert response.status == 400
    async with http.get(f"{vote}ballot") as response:
        assert not any(node["votes"] for node in (await response.json())["nodes"])


async def test_a_hall_behind_one_address_is_heard_and_a_flood_leaves_the_tally_readable(served, http):
    vote, statuses = (await served(scene(), room=Room())).vote, []
    while 429 not in statuses and len(statuses) < 5000:
        async with http.post(f"{vote}ballot", json={"node": "idle"}) as response:
            statuses.append(response.status)
    assert statuses[:600] == [200] * 600 and statuses[-1] == 429
    async with http.get(f"{vote}ballot") as response:
        assert response.status == 200


def test_each_address_has_its_own_allowance_which_refills():
    now = 0
    limit = RateLimit(per_second=2, burst=2, clock=lambda: now)
    assert [limit.allows(address) for address in "aaab"] == [True, True, False, True]
    now = 0.5
    assert [limit.allows("a"), limit.allows("a")] == [True, False]
