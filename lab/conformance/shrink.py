"""Cuts a case with a difference down to the objects that the difference needs."""

from collections.abc import Callable

from lab.conformance.case import Case
from lab.conformance.compare import Subject
from lab.conformance.reference import Reference
from lab.controlplane import ApiFailure, Object
from trimtab.scheduling.versions import Version

_FOR_ADMISSION = ("Namespace", "PriorityClass", "RuntimeClass")


def alone(case: Case, probe: Object) -> Case:
    name = probe["spec"].get("schedulerName", "default-scheduler")
    return Case([each for each in case.profiles if each["schedulerName"] == name], case.objects, [probe])


def shrink(case: Case, reference: Reference, version: Version, attempts: int) -> Case:
    """`case` has one probe. Each attempt starts kube-scheduler anew, so there are only so many."""
    fixed = [each for each in case.objects if each["kind"] in _FOR_ADMISSION]

    def differences(objects: list[Object]) -> set[str]:
        """What differs, such as "the score of NodeAffinity", on whichever node."""
        try:
            dump, [(probe, real)] = reference.observe(case._replace(objects=fixed + objects))
        except ApiFailure:
            return set()
        subject = Subject(case.config, dump, version)
        return {each.split("\n")[0].split(" on ")[0] for each in subject.differences(subject.decide(probe), real)}

    loose = sorted((each for each in case.objects if each not in fixed), key=lambda each: each["kind"] == "Node")
    first = differences(loose)  # another difference will not do: with no nodes left, there is no log to compare
    return case._replace(objects=fixed + fewest(loose, lambda rest: bool(differences(rest) & first), attempts))


def fewest(objects: list[Object], enough: Callable[[list[Object]], bool], attempts: int) -> list[Object]:
    """Drops ever shorter runs of objects, for as long as the rest are enough."""
    run, start = max(1, len(objects) // 2), 0
    for _ in range(attempts):
        if start >= len(objects):
            if run == 1:
                break
            run, start = max(1, min(run, len(objects)) // 2), 0
        rest = objects[:start] + objects[start + run :]
        if enough(rest):
            objects = rest
        else:
            start += run
    return objects
