"""Blocks of arguments that several plugins share."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from trimtab.formats.spec import Spec
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import EVERYTHING, LabelSelector

Problems = Iterator[tuple[str, str]]


class Names(Spec, frozen=True):
    """A list of names to keep to, or a list to stay away from."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def problems(self) -> Problems:
        if self.include and self.exclude:
            yield "include", "set only one of include and exclude"

    def admits(self, name: str) -> bool:
        return name in self.include if self.include else name not in self.exclude


class ScopedArgs(Spec, frozen=True):
    """The arguments of a strategy that can be narrowed by namespace and by label."""

    namespaces: Names = Names()
    label_selector: LabelSelector | None = None

    def scope(self) -> Callable[[Pod], bool]:
        selector = self.label_selector.selector() if self.label_selector else EVERYTHING
        admits = self.namespaces.admits
        return lambda pod: admits(pod.namespace) and selector.matches(pod.labels)


def one_of(field: str, values: Iterable[str], allowed: Collection[str]) -> Problems:
    for index, value in enumerate(values):
        if value not in allowed:
            yield f"{field}[{index}]", f"{value!r} is not one of {', '.join(allowed)}"


def not_negative(field: str, value: float | None) -> Problems:
    if value is not None and value < 0:
        yield field, "must not be negative"


def percentages(field: str, thresholds: Mapping[str, float]) -> Problems:
    if not thresholds:
        yield field, "name at least one resource, such as cpu: 20"
    for resource, percent in thresholds.items():
        if not 0 <= percent <= 100:
            yield f"{field}.{resource}", f"{percent:g} is not between 0 and 100"


def exclusions_only(field: str, namespaces: Names) -> Problems:
    if namespaces.include:
        yield f"{field}.include", "only exclude is supported here"
