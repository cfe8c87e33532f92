"""Turns the ways in which claims do not fit into rejections: kube-scheduler's words, and which request it was."""

from collections.abc import Iterator

from trimtab.cluster.state import Cluster
from trimtab.scheduling.devices.demand import Share, Wanted
from trimtab.scheduling.devices.extended import resource_of
from trimtab.scheduling.devices.fitting import Fitting
from trimtab.scheduling.devices.search import MOST_PER_CLAIM, Cause, Misfit
from trimtab.scheduling.devices.selecting import faults
from trimtab.scheduling.framework import Rejection
from trimtab.scheduling.versions import Version

_SHORTAGES = {
    Cause.NONE_MATCH: "no usable device of class {of} matches",
    Cause.TOO_FEW: "it needs {many} of class {of}, and fewer usable ones match",
    Cause.TAKEN: "it needs {many} of class {of}, and too many of those that match are taken",
    Cause.CLASH: "the free devices of class {of} do not meet its constraints, or other requests need them",
}


def rejections(share: Share, fitting: Fitting, cluster: Cluster, version: Version) -> Iterator[Rejection]:
    """None is resolvable: kube-scheduler never preempts a pod for its devices."""
    for misfit, rows in fitting.misfits(share.rows):
        wanted, cause = share.wanted[misfit.choice.claim], misfit.cause
        if cause in _SHORTAGES:
            movable = cause in (Cause.TAKEN, Cause.CLASH)
            yield Rejection(rows, "cannot allocate all claims", False, detail=_detail(misfit, wanted), movable=movable)
        elif cause is Cause.TIMED_OUT:
            yield Rejection(rows, "timed out trying to allocate devices", False, fatal=version.device_timeout_is_error)
        elif cause is Cause.INVALID_POOL and version.passes_over_unfit_pools:
            yield Rejection(rows, "invalid resource pools were encountered", False)
        else:
            yield Rejection(rows, _error(misfit, wanted, fitting, int(rows.argmax()), cluster), False, fatal=True)


def _detail(misfit: Misfit, wanted: Wanted) -> str:
    option = misfit.choice.option
    many = "all devices" if option.count is None else f"{option.count} device{'s' * (option.count > 1)}"
    request = f"claim {wanted.name}, request {option.name}" if wanted.name else resource_of(option)
    return f"{request}: {_SHORTAGES[misfit.cause].format(many=many, of=option.device_class)}"


def _error(misfit: Misfit, wanted: Wanted, fitting: Fitting, row: int, cluster: Cluster) -> str:
    claim, option = wanted.claim.key, misfit.choice.option
    request = f"claim {claim}, request {option.name.rpartition('/')[2]}"
    match misfit.cause:
        case Cause.SELECTOR:
            traits = fitting.device(row, misfit.number).traits
            return next(faults(option, cluster.device_classes[option.device_class], claim, traits))
        case Cause.OVERSIZED:
            limit = f"exceeds the claim limit of {MOST_PER_CLAIM}"
            return f"claim {claim}: number of requested devices {misfit.number} {limit}"
        case Cause.ALL_CONSTRAINED:
            device = fitting.device(row, misfit.number).id
            return f"{request}: cannot add device {device} because a claim constraint would not be satisfied"
        case Cause.ALL_OF_UNFIT_POOL:
            driver, pool, duplicate = fitting.flaws(row)[0]
            state = "invalid" if duplicate else "being updated"
            return f"{request}: asks for all devices, but resource pool {driver}/{pool} is currently {state}"
    _, pool, duplicate = next(flaw for flaw in fitting.flaws(row) if flaw.duplicate)
    return f"pool {pool} is invalid: duplicate device name {duplicate}"
