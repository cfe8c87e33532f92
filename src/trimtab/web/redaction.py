"""Keeps an extender's private key, a password in a URL or a plugin's token from the browser."""

import re
from collections.abc import Mapping
from typing import Any

from trimtab.formats.yaml import dump

_MASK = "REDACTED"
_SECRET_FIELD = re.compile("keydata|token|passw|secret|credential|(api|access|private)[-_]?key|authorization", re.I)
_LABELS = re.compile("(labels|selector)$", re.I)  # the keys below these are users' own words, and not fields
_URL_USER = re.compile(r"(?<=://)[^/\s]*(?=@)")
_URL_QUERY = re.compile(r"(://[^?\s]*\?)\S+")


def redacted_yaml(document: Mapping[str, Any]) -> str:
    shown = _redacted(document, secret=False)
    return dump([shown]) if shown == document else f"# Restore each {_MASK} from your own file.\n{dump([shown])}"


def _redacted(value: Any, secret: bool) -> Any:
    if isinstance(value, Mapping):
        return {key: _redacted_field(str(key), each, secret) for key, each in value.items()}
    if isinstance(value, list):
        return [_redacted(each, secret) for each in value]
    if not isinstance(value, str):
        return value
    return _MASK if secret else _URL_QUERY.sub(rf"\1{_MASK}", _URL_USER.sub(_MASK, value))


def _redacted_field(field: str, value: Any, inside_secret: bool) -> Any:
    if _LABELS.search(field) and not inside_secret:
        return value
    if field == "secretReference" or "/" in field:  # the name of a Secret is no secret, nor is a label
        return _redacted(value, secret=False)
    return _redacted(value, inside_secret or bool(_SECRET_FIELD.search(field)))
