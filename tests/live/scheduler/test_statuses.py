import asyncio

from trimtab.kube.errors import ApiError
from trimtab.live.lifecycle import background
from trimtab.live.scheduler.statuses import Status, Statuses
from trimtab.objects.decoder import Decoder
from trimtab.testing import pod


async def test_a_slow_write_never_calls_a_bound_pod_unschedulable(plane, client, until):
    stale = Decoder().convert(plane.api.create(pod("p")))
    plane.api.raw(
        "POST", plane.api.path("Pod", stale.key, "binding"), {"metadata": {"name": "p"}, "target": {"name": "a"}}
    )
    looks = []

    def lookup(key):
        """The watch shows the binding only after the first write."""
        looks.append(stale.changed(node_name="a") if looks else stale)
        return looks[-1], looks[-1]

    statuses = Statuses(client, lookup)
    async with background(statuses.work()):
        statuses.set(stale.key, Status(stale.uid, "Unschedulable", "no room"))
        await until(lambda: len(looks) == 2)
    assert [each["status"] for each in plane.api.get("Pod", stale.key)["status"]["conditions"]] == ["True"]


async def test_only_the_latest_status_is_written_and_a_failed_write_is_repeated(until):
    waiting, written = Decoder().convert(pod("p")), []

    class Flaky:
        async def request(self, method, path, body, content_type):
            await asyncio.sleep(0)
            written.append(body["status"]["conditions"][0]["message"])
            if len(written) == 1:
                raise ApiError(503, "try again")

    statuses = Statuses(Flaky(), lambda key: (waiting, waiting))
    for message in ("first", "second"):
        statuses.set(waiting.key, Status(waiting.uid, "Unschedulable", message))
    async with background(statuses.work(), statuses.work()):
        await until(lambda: len(written) == 2)
    assert written == ["second", "second"]
