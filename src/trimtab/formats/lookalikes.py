"""Names the files that people pass by mistake, and says what to run instead."""

import re

TEMPLATE = re.compile(r"\{\{.*\}\}|\{%.*%\}|\$\{\w[^}]*\}")
RENDER_IT = "render it first (helm template, envsubst or your own tool) and pass the result"
NO_BREAK_SPACE = "holds a no-break space (U+00A0), as copied from a web page; replace it with a plain space"

_SAVE_JSON = "run `kubectl get ... -A -o json`, or `trimtab snapshot`"
_NEARBY_LINES = 3
_BEGINNINGS = (
    (rb"\s*(?:NAMESPACE\s+)?NAME(?:\s{2,}|\t)[A-Z]", f"this is kubectl's table output, not the objects; {_SAVE_JSON}"),
    (rb"\s*Name: {2,}\S+\r?\n[A-Z]", f"this is the output of `kubectl describe`, not the objects; {_SAVE_JSON}"),
    (rb"\s*(?:pod|node|\w+\.apps)/[\w.-]+\s", f"this is a list of names, not the objects; {_SAVE_JSON}"),
    (
        rb"\s*(?:[Ee]rror(?::| from server)|No resources found|Unable to connect|The connection to|[EW]\d{4} \d\d:)",
        "this begins with a message from kubectl; check that the command works, and save it without 2>&1",
    ),
    (rb"\s*Warning: ", "this begins with a warning from kubectl; remove that line, or save it without 2>&1"),
    (rb"(?i)\s*<(?:!doctype|html|\?xml)", "this is a web page or XML; download the raw file instead"),
    (rb"\s*```", "this is Markdown; remove the lines with ```"),
    (rb"\{\\rtf", "this is rich text; save it as plain text"),
    (rb"PK\x03\x04|(?s:.{257})ustar", "this is an archive; unpack it and pass the folder or the file"),
    (rb"\x28\xb5\x2f\xfd|\xfd7zXZ|BZh[1-9]", "this is compressed, but not with gzip; unpack it first"),
    (rb"k8s\x00", f"this is Kubernetes protobuf; {_SAVE_JSON}"),
    (rb"version https://git-lfs", "this is a Git LFS pointer; run `git lfs pull`"),
)
_NEAR_THE_FAULT = (
    (rb"""[^#"']{0,200}?(?:\{\{[-\s.$a-zA-Z]|\{%)""", f"this is an unrendered template; {RENDER_IT}"),
    (rb"""[^#"']{0,200}?\xc2\xa0""", NO_BREAK_SPACE),
    (rb"\s*(?://|/\*)", "JSON and YAML have no such comments; remove it"),
    (rb"<{7} |={7}\s*$|>{7} ", "this is an unresolved merge conflict"),
)
_FAULT_LINE = re.compile(r"line (\d+):")


def explain(head: bytes, fault: str) -> str:
    """What to say of a file that begins with `head` and could not be read because of `fault`."""
    for pattern, message in _BEGINNINGS:
        if re.match(pattern, head[:1000]):
            return message
    for pattern, message in _NEAR_THE_FAULT:
        if line := _line_near(head, fault, pattern):
            return f"line {line}: {message}"
    if b"\0" in head:
        return "this is binary data, not JSON or YAML"
    return fault


def _line_near(text: bytes, fault: str, pattern: bytes) -> int | None:
    """The line that matches at the fault or just above it. One elsewhere may be text for another program."""
    if not (at := _FAULT_LINE.match(fault)):
        return None
    lines = text.split(b"\n")[: int(at[1])]
    nearby = range(max(0, len(lines) - _NEARBY_LINES), len(lines)) if len(lines) == int(at[1]) else ()
    return next((index + 1 for index in nearby if re.match(pattern, lines[index])), None)
