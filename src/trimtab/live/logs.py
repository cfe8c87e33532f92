"""Logging for the long-running programs: one line a record on standard error, as text or JSON.

A message is a fixed phrase and its particulars are fields: `log.info("Evicted pod", pod=key)`.
"""

import json
import logging
import re
import sys
from collections.abc import MutableMapping
from datetime import UTC, datetime
from typing import Any

from trimtab.errors import InputError
from trimtab.formats.text import safe

_PLAIN = re.compile(r"[\w./:@+-]+", re.ASCII)


class Log(logging.LoggerAdapter[logging.Logger]):
    def __init__(self, name: str) -> None:
        super().__init__(logging.getLogger(name))

    def process(self, msg: Any, kwargs: MutableMapping[str, Any]) -> tuple[Any, MutableMapping[str, Any]]:
        return msg, {"exc_info": kwargs.pop("exc_info", None), "extra": {"fields": kwargs}}


def configure_logging(style: str = "text", verbosity: int = 0) -> None:
    """Debug lines start at a verbosity of 4, as they do in Kubernetes' own programs."""
    if style not in ("text", "json"):
        raise InputError(f"--logging-format must be text or json, not {style!r}")
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Json() if style == "json" else _Text())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("trimtab").setLevel(logging.DEBUG if verbosity >= 4 else logging.INFO)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        fields = "".join(f" {name}={_quoted(value)}" for name, value in getattr(record, "fields", {}).items())
        line = safe(f"{time} {record.levelname} {record.getMessage()}{fields}")
        return f"{line}\n{self.formatException(record.exc_info)}" if record.exc_info else line


def _quoted(value: object) -> str:
    text = "none" if value is None else str(value)
    return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {"ts": round(record.created * 1000, 3), "level": record.levelname.lower(), "msg": record.getMessage()}
        entry |= getattr(record, "fields", {})
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)
