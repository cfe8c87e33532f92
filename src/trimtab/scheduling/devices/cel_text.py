"""What the text of a selector shows about its use of `device`.

Kubernetes answers an unknown domain in `device.attributes` or `device.capacity` with an empty map. The runtime's maps
have no default, so each such lookup is rewritten to give one. It is `dyn`, or the checker would take all of a domain's
values to be of one type.
"""

import re

_STRING_OR_COMMENT = re.compile(
    r"""[rR]("{3}|'{3}|"|').*?\1|("{3}|'{3}|"|')(?:\\.|[^\\])*?\2|//[^\n]*""",
    re.DOTALL,
)
_DEVICE = r"(?<![\w.?])device\b"
_DOMAINS = rf"{_DEVICE}\s*\.\s*(?:attributes|capacity)\b\s*"
_BRACKET = re.compile(rf"(?P<lookup>{_DOMAINS})?\[(?P<optional>\s*\?)?|\]")
_PLAIN_USE = re.compile(
    rf"{_DEVICE}\s*\.\s*driver\b|{_DOMAINS}(?:\[|\.\s*\w+\s*\()|\bsize\s*\(\s*{_DOMAINS}\)|\bin\s+{_DOMAINS}(?!\s*\.)"
)
_FIELD = re.compile(rf"{_DEVICE}\s*\.\??\s*(\w+)")
_WHOLE_DEVICE = re.compile(rf"{_DEVICE}(?!\s*\.)")
_MODELLED = ("driver", "attributes", "capacity")
_NEWER = "allowMultipleAllocations"


def with_empty_domains(expression: str) -> str:
    """For an expression that compiles, so that its brackets match."""
    endings: list[str] = []
    pieces, done = [], 0
    for found in _BRACKET.finditer(_code(expression)):
        if found[0] == "]":
            added = endings.pop() if endings else ""
        elif not found["lookup"]:
            added = ""
            endings.append("")
        else:
            added = "" if found["optional"] else "?"
            endings.append(".or(optional.of(dyn({})))" if found["optional"] else ".orValue(dyn({}))")
        pieces += [expression[done : found.end()], added]
        done = found.end()
    return "".join(pieces) + expression[done:]


def hides_lookups(expression: str) -> bool:
    """Whether it may look up a domain where the rewriting does not see it, as through `cel.bind`."""
    return re.search(_DEVICE, _PLAIN_USE.sub(" ", _code(expression))) is not None


def unmodelled_field(expression: str) -> str | None:
    code = _code(expression)
    if _WHOLE_DEVICE.search(code) and _NEWER in code:
        return _NEWER
    return next((field for field in _FIELD.findall(code) if field not in _MODELLED), None)


def _code(expression: str) -> str:
    """Of the same length, with strings and comments blanked out."""
    return _STRING_OR_COMMENT.sub(lambda found: " " * len(found[0]), expression)
