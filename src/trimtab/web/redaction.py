"""Keeps an extender's private key, a password in a URL or a plugin's token from the browser."""

import re
from collections.abc import Mapping
from typing import Any

from trimtab.formats.yaml import dump

_MASK = "REDACTED"
_SECRET_FIELD = re.compile("keydata|token|passw|secret|credential|(api|access|private)[-_]?key|authorization", re.I)
_URL_USER = re.compile(r"(?<=://)[^/\s]*(?=@)")
_URL_QUERY = re.compile(r"(://[^?\s]*\?)\S+")


def redacted_yaml(document: Mapping[str, Any]) -> str:
    shown = _redacted(document, secret=False)
    return dump([shown]) if shown == document else f"# Restore each {_MASK} from your own file.\n{dump([shown])}"


def _redacted(value: Any, secret: bool) -> Any:
    if isinstance(value, Mapping):
        return {key: _redacted(each, _holds_secrets(str(key), secret)) for key, each in value.items()}
    if isinstance(value, list):
        return [_redacted(each, secret) for each in value]
    if not isinstance(value, str):
        return value
    return _MASK if secret else _URL_QUERY.sub(rf"\1{_MASK}", _URL_USER.sub(_MASK, value))


def _holds_secrets(field: str, inside_one: bool) -> bool:
    if field == "secretReference" or "/" in field:  # the name of a Secret is no secret, nor is a label
        return False
    return inside_one or bool(_SECRET_FIELD.search(field))
