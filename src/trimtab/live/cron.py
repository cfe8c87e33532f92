"""Waits for the times of a cron expression."""

import asyncio
from datetime import UTC, datetime

from trimtab.formats.cron import Cron


class Schedule(Cron):
    async def wait(self) -> datetime:
        """Sleeps until the next time that is due, and returns it. Times missed while busy are not made up."""
        due = self.next_after(datetime.now(UTC))
        while (left := (due - datetime.now(UTC)).total_seconds()) > 0:
            await asyncio.sleep(min(left, 30))  # The wall clock may be set meanwhile.
        return due
