"""Cron expressions, spelled as a CronJob spells them."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from trimtab.errors import InputError

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_ANY_TIME = datetime(2026, 1, 1, tzinfo=UTC)


class Cron:
    """Five fields or a macro such as `@hourly`. In UTC, unless it starts with `CRON_TZ=Europe/Paris`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._zone: tzinfo = UTC
        fields = text.strip()
        try:
            if zoned := re.fullmatch(r"(?:CRON_)?TZ=(\S+)\s+(.*)", fields):
                self._zone, fields = ZoneInfo(zoned[1]), zoned[2]
            self._fields = _MACROS.get(fields.lower(), fields).replace("?", "*")
            if len(self._fields.split()) != 5:
                raise InputError(f"schedule {text!r} needs five fields: minute, hour, day, month and weekday")
            self.next_after(_ANY_TIME)
        except CronSimError as error:
            raise InputError(f"schedule {text!r}: {str(error).lower()}") from error
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise InputError(f"schedule {text!r}: unknown time zone") from error

    def next_after(self, moment: datetime) -> datetime:
        following = next(CronSim(self._fields, moment.astimezone(self._zone)), None)
        if following is None:
            raise InputError(f"schedule {self.text!r} never comes due")
        return following.astimezone(UTC)

    def first_from(self, moment: datetime) -> datetime:
        """The start of the first minute that matches, counting the one that `moment` is in."""
        return self.next_after(moment.astimezone(UTC).replace(second=0, microsecond=0) - timedelta(seconds=1))
