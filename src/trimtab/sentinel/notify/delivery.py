"""Sends what waits in an outbox. A webhook's URL is its password, so no message here may hold any part of it."""

import asyncio
import re
from dataclasses import dataclass
from datetime import UTC, datetime

import aiohttp

from trimtab.sentinel.notify.channels import Channel
from trimtab.sentinel.sources.http import connection_problem
from trimtab.sentinel.state import Notice, Outbox

RETRY_PAUSES = (0.5, 2.0)
_LONGEST_PAUSE = 30
_SLACK_ERROR = re.compile(r"[a-z]+(_[a-z]+)+")


@dataclass(frozen=True)
class _Failure:
    cause: str
    final: bool = False
    retry_after: float = 0.0


async def deliver(channel: Channel, outbox: Outbox, timeout: float) -> str | None:
    """Send in order and stop at a failure, so that no alert arrives after its resolution. Returns that failure."""
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=timeout), trust_env=True) as session:
        while outbox.waiting:
            if failure := await _send(session, channel, outbox.waiting[0]):
                return f"{channel.name}: not delivered ({failure.cause}); it is kept for the next audit"
            del outbox.waiting[0]
            if outbox.waiting:
                await asyncio.sleep(channel.pause)
    return None


async def _send(session: aiohttp.ClientSession, channel: Channel, notice: Notice) -> _Failure | None:
    for pause in RETRY_PAUSES:
        failure = await _attempt(session, channel, notice)
        if failure is None or failure.final or failure.retry_after > _LONGEST_PAUSE:
            return failure
        await asyncio.sleep(max(pause, failure.retry_after))
    return await _attempt(session, channel, notice)


async def _attempt(session: aiohttp.ClientSession, channel: Channel, notice: Notice) -> _Failure | None:
    payload = channel.payload(notice, datetime.now(UTC))
    try:
        async with session.post(channel.url, json=payload, allow_redirects=False) as answer:
            if 200 <= answer.status < 300:
                return None
            body = (await answer.content.read(60)).decode(errors="replace").strip()
            code = f" {body}" if _SLACK_ERROR.fullmatch(body) and body not in channel.url else ""
            wait = answer.headers.get("Retry-After", "")
            final = answer.status != 429 and answer.status < 500
            return _Failure(f"HTTP {answer.status}{code}", final, float(wait) if wait.isdecimal() else 0.0)
    except TimeoutError:
        return _Failure("no answer in time")
    except aiohttp.ClientConnectorError as error:
        return _Failure(connection_problem(error))
    except (aiohttp.ClientError, OSError, ValueError) as error:
        return _Failure(type(error).__name__)
