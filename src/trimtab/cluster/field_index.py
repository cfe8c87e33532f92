"""Objects of custom kinds by the value of a field, so that a plugin need not scan them for each pod."""

from collections.abc import Collection, Iterable
from typing import Any

from trimtab.objects.kinds import Custom


class FieldIndex:
    def __init__(self, field: str, objects: Iterable[Custom]) -> None:
        self._steps = field.split(".")
        self._by_value: dict[str, dict[str, Custom]] = {}
        for each in objects:
            self.change(each, 1)

    def find(self, value: str) -> Collection[Custom]:
        return self._by_value.get(value, {}).values()

    def change(self, changed: Custom, sign: int) -> None:
        value: Any = changed.body
        for step in self._steps:
            value = value.get(step) if isinstance(value, dict) else None
        if not isinstance(value, str):
            return
        if sign > 0:
            self._by_value.setdefault(value, {})[changed.key] = changed
            return
        del self._by_value[value][changed.key]
        if not self._by_value[value]:
            del self._by_value[value]
