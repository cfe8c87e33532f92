import pytest

from tests.sentinel.scrapes import Audits, reading
from trimtab.sentinel.notify import delivery
from trimtab.sentinel.notify.channels import webhook
from trimtab.sentinel.state import Notice, Outbox


async def send(url, timeout=60):
    outbox = Outbox(waiting=[Notice("alert", Audits().at(1, reading(30)))])
    failure = await delivery.deliver(webhook(f"{url}/s3cret_path", None), outbox, timeout)
    assert bool(failure) == bool(outbox.waiting)
    assert "s3cret" not in str(failure) and "127.0.0.1" not in str(failure)
    return failure


@pytest.mark.parametrize(
    ("statuses", "attempts", "failure"),
    [([429, 503], 3, None), ([500] * 3, 3, "HTTP 500"), ([404], 1, "HTTP 404"), ([302], 1, "HTTP 302")],
)
async def test_only_429_and_5xx_are_retried(serve, statuses, attempts, failure):
    server = serve(b"s3cret_path")
    server.statuses = statuses
    result = await send(server.url)
    assert failure in result if failure else result is None
    assert len(server.requests) == attempts


@pytest.mark.parametrize(("seconds", "pauses"), [(7, [7]), (3600, [])])
async def test_retry_after_is_waited_for_or_left_to_the_next_audit(serve, monkeypatch, seconds, pauses):
    server, slept, sleep = serve(), [], delivery.asyncio.sleep
    server.statuses, server.headers = [429], {"Retry-After": seconds}
    monkeypatch.setattr(delivery.asyncio, "sleep", lambda pause: slept.append(pause) or sleep(0))
    assert (await send(server.url) is None) == bool(pauses)
    assert [pause for pause in slept if pause] == pauses


async def test_failures_are_named_without_the_url(serve, refusing_url):
    assert "connection refused" in await send(refusing_url)
    assert "channel_not_found" in await send(serve(b"channel_not_found", 404).url)
    assert "TLS" in await send(serve().url.replace("http", "https"))
    assert "no answer" in await send(serve(lambda handler: handler.server.closing.wait()).url, timeout=0.05)
