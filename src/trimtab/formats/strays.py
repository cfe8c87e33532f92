"""Whether a file of a folder that could not be read can be done without. When in doubt it cannot."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from trimtab.errors import InputError
from trimtab.formats import dumps, streams

_BUNDLE = "cluster-resources"  # where a support bundle keeps objects, in a file or a folder for each kind
_CUSTOM = "custom-resources"
_SHORT = {"pvs": "persistentvolumes", "pvcs": "persistentvolumeclaims"}
_UNREAD = {"configmaps", "cronjobs", "customresourcedefinitions", "daemonsets", "events", "ingresses", "secrets"}
_LIST = re.compile(rb'\bkind"?:\s*"?(\w*)List\b')
_OVERLAP = 100


def is_stray(file: str, kinds: Iterable[str]) -> bool:
    """`kinds` has the names of those that are read: as `Pod`, as `pods`, and as `nodes.longhorn.io`."""
    path, ours = Path(file).absolute(), set(map(_plain, kinds))
    if listed := _listed_kinds(file):
        return listed.isdisjoint({"", *ours})
    if objects := next(filter(_is_bundle, path.parents), None):
        first, *rest = path.relative_to(objects).parts
        subject = _stem(rest[0] if rest and first == _CUSTOM else first)
        return _SHORT.get(subject, subject) not in ours or dumps.is_foreign(file)
    if _stem(path.name) in _UNREAD - ours:
        return True
    beside = any(_is_bundle(folder / _BUNDLE) for folder in path.parents)
    return dumps.is_foreign(file) or (beside and _stem(path.name) not in ours and not _begins_like_ours(file))


def _is_bundle(folder: Path) -> bool:
    """People give that name to folders of their own too."""
    return folder.name == _BUNDLE and (folder / "namespaces.json").is_file()


def _stem(name: str) -> str:
    return _plain(dumps.DUMP_NAME.sub("", name))


def _plain(name: str) -> str:
    return re.sub(r"[-_]", "", name.lower())


def _listed_kinds(file: str) -> set[str]:
    """Of the lists in as much of the file as can be read. A list of anything gives ""."""
    found, tail = set[str](), b""
    with suppress(InputError):
        for chunk in streams.read_chunks(file, "replace"):
            found.update(name.decode().lower() for name in _LIST.findall(tail + chunk))
            tail = chunk[-_OVERLAP:]
    return found


def _begins_like_ours(file: str) -> bool:
    try:
        return dumps.begins_like_a_dump(file)
    except InputError:
        return True
