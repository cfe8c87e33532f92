"""Loaded with --plugin, since no value is known that the server takes and trimtab cannot read.

Pods and nodes with the label `unreadable` then fail to decode.
"""

from trimtab.errors import InputError
from trimtab.objects.decoder import Decoder
from trimtab.scheduling.framework import Plugin

_decode = Decoder.decode


def decode(self, kind, data):
    found = _decode(self, kind, data)
    if "unreadable" in getattr(found, "labels", ()):
        raise InputError(f"{kind} {found.key}: metadata.labels: not to be read")
    return found


class Unreadable(Plugin):
    def pre_enqueue(self, pod):
        return None


if not __name__.startswith("tests."):
    Decoder.decode = decode
