"""Workloads to leave alone after a miss or a failure."""

from datetime import datetime, timedelta

import msgspec

from trimtab.objects.meta import Time

FIRST = timedelta(minutes=30)
LONGEST = timedelta(hours=24)
_MOST_ENTRIES = 1200  # A ConfigMap holds 1 MiB.


class Entry(msgspec.Struct):
    misses: int
    until: Time
    reason: str


class Backoff(msgspec.Struct):
    """Each further miss doubles the wait. A workload is forgotten a day after its wait ends."""

    version: int = 1
    workloads: dict[str, Entry] = {}

    def active(self, now: datetime) -> dict[str, str]:
        """Workload to reason."""
        waiting = ((workload, entry) for workload, entry in self.workloads.items() if entry.until > now)
        return {name: f"{entry.reason}; backing off until {entry.until:%Y-%m-%dT%H:%M:%SZ}" for name, entry in waiting}

    def add(self, workload: str, reason: str, now: datetime, most: int = _MOST_ENTRIES) -> datetime:
        """Gives the end of the wait. One that is still running is not lengthened, so a move counts once."""
        earlier = self.workloads.get(workload)
        if earlier and now < earlier.until:
            return earlier.until
        misses = earlier.misses + 1 if earlier and now < earlier.until + LONGEST else 1
        until = now + min(FIRST * 2 ** min(misses - 1, 10), LONGEST)
        self.workloads[workload] = Entry(misses, until, reason[:200])
        latest = sorted(self.workloads.items(), key=lambda item: item[1].until)[-most:]
        self.workloads = {name: entry for name, entry in latest if now < entry.until + LONGEST}
        return until
