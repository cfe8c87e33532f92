"""The times at which a team lets a policy move its pods."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache

from trimtab.descheduling.eligibility.annotations import nearest_annotation
from trimtab.descheduling.plan import Code, Refusal, Skip
from trimtab.descheduling.plugin import EvictionContext
from trimtab.errors import InputError
from trimtab.formats.cron import Cron
from trimtab.objects.pod import Pod

WINDOW = "trimtab.io/window"


def outside_window(pod: Pod, context: EvictionContext) -> Refusal | None:
    """A pod that has ended is only cleared away, which disturbs nobody."""
    if pod.finished or not (window := nearest_annotation(pod, WINDOW, context.cluster)):
        return None
    opens = _opening(window.value, context.now.replace(second=0, microsecond=0))
    if isinstance(opens, str):
        return Refusal(Code.BAD_WINDOW, f"{window.holder} has a {WINDOW} that cannot be read: {opens}")
    if opens <= context.now:
        return None
    return Refusal(Code.WINDOW, f'{window.holder} has the window "{window.value}", which opens at {opens:%FT%TZ}')


def window_warnings(skips: Iterable[Skip]) -> Iterator[str]:
    """A misspelt window never opens, and its team would not notice."""
    return (f"No pod of {skip.workload} moves: {skip.detail}" for skip in skips if skip.code == Code.BAD_WINDOW)


@lru_cache(maxsize=1024)
def _opening(text: str, minute: datetime) -> datetime | str:
    """Or why the text is no window."""
    try:
        return Cron(text).first_from(minute)
    except InputError as error:
        return str(error)
