"""Adds up what a pod asks of its node, and what it holds there while a resize is in progress."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from trimtab.objects.meta import FrozenMap
from trimtab.objects.quantity import in_units

Milli = dict[str, int]

# What scoring assumes for a container that requests none, in thousandths: 100m of CPU and 200Mi.
_ASSUMED: Milli = {"cpu": 100, "memory": 200 * 2**20 * 1000}


class Requests(msgspec.Struct, frozen=True, cache_hash=True):
    """kube-scheduler adds a pod up in four ways. CPU is in millicores; each includes `pods: 1`."""

    wanted: FrozenMap[int]  # by the spec: what must be free for the pod to fit
    held: FrozenMap[int]  # on its node, where a resize in progress holds the larger of old and new
    held_for_scoring: FrozenMap[int]  # the same, with assumed CPU and memory for containers that request none
    wanted_for_scoring: FrozenMap[int]  # NodeResourcesFit scores an incoming pod without its pod-level requests


class Grant(NamedTuple):
    """What the kubelet reports of one container, or of the whole pod. None: it reports nothing."""

    actual: Milli | None = None
    allocated: Milli | None = None


class Share(NamedTuple):
    """One container's part."""

    requests: Milli
    limits: Milli
    lasting: bool  # runs as long as the pod: a container or a sidecar
    grant: Grant


class Demand(NamedTuple):
    shares: Sequence[Share]  # init containers first: each runs beside the sidecars that started before it
    pod_level: Milli
    overhead: Milli
    grant: Grant
    infeasible: bool  # the kubelet has refused the resize, so the spec holds nothing

    def fresh(self) -> Requests:
        """With no resize in progress."""
        wanted = self._total(self._peak(_asked, {}) | self.pod_level)
        scored = self._total(self._peak(_asked, _ASSUMED))
        if not self.pod_level:
            return Requests(wanted, wanted, scored, scored)
        assumed = {name: amount for name, amount in _ASSUMED.items() if name not in wanted}
        return Requests(wanted, wanted, self._total(self._peak(_asked, assumed) | self.pod_level), scored)

    def limits(self, pod_level: Milli) -> FrozenMap[int]:
        """The overhead adds only to what has a limit."""
        limits = self._peak(lambda share: share.limits, {}) | pod_level
        return FrozenMap(in_units({name: amount + self.overhead.get(name, 0) for name, amount in limits.items()}))

    def by_container(self, fresh: Requests) -> Requests:
        """Each container holds the most that it has had or will have, and so does each pod-level request."""

        def largest(share: Share) -> Milli:
            return self._largest(share.requests, share.grant) if share.lasting else share.requests

        whole = self._largest(self.pod_level, self.grant)
        pod_level = {name: whole.get(name, 0) for name in self.pod_level}
        if pod_level == self.pod_level and all(largest(share) == share.requests for share in self.shares):
            return fresh
        return self._holding(fresh, lambda assumed: self._peak(largest, assumed) | pod_level)

    def by_sums(self, fresh: Requests) -> Requests:
        """The pod holds the largest of three sums, so one container's growth is offset by another's shrinking."""

        def allocated(share: Share) -> Milli:
            return share.grant.allocated or ({} if self.infeasible else share.requests)

        def actual(share: Share) -> Milli:
            return share.grant.actual or allocated(share)

        def amounts(assumed: Milli) -> Milli:
            sums = self.grant if all(self.grant) else Grant(self._peak(actual, assumed), self._peak(allocated, assumed))
            return self._largest(self._peak(_asked, assumed), sums) | pod_level

        whole = self._largest(self.pod_level, self.grant) if self.pod_level else {}
        pod_level = {name: whole[name] for name in whole if name in _ASSUMED or name.startswith("hugepages-")}
        return self._holding(fresh, amounts)

    def _holding(self, fresh: Requests, amounts: Callable[[Milli], Milli]) -> Requests:
        """`amounts` adds the pod up, given what to assume of a container that requests nothing."""
        held = self._total(amounts({}))
        assumed = {name: amount for name, amount in _ASSUMED.items() if not self.pod_level or name not in held}
        return Requests(fresh.wanted, held, self._total(amounts(assumed)), fresh.wanted_for_scoring)

    def _largest(self, asked: Milli, grant: Grant) -> Milli:
        if grant.actual is None:
            return asked
        return _most(grant.actual, grant.allocated or {}, {} if self.infeasible else asked)

    def _peak(self, amounts_of: Callable[[Share], Milli], assumed: Milli) -> Milli:
        """The most that the containers need at any one time."""
        running: Milli = {}
        during_init: Milli = {}
        for share in self.shares:
            with_this = _sum(running, assumed | amounts_of(share))
            if share.lasting:
                running = with_this
            else:
                during_init = _most(during_init, with_this)
        return _most(running, during_init) if during_init else running

    def _total(self, amounts: Milli) -> FrozenMap[int]:
        return FrozenMap({"pods": 1} | in_units(_sum(amounts, self.overhead)))


def _asked(share: Share) -> Milli:
    return share.requests


def _sum(first: Milli, second: Milli) -> Milli:
    return first | {name: first.get(name, 0) + amount for name, amount in second.items()}


def _most(*lists: Mapping[str, int]) -> Milli:
    return {name: max(each.get(name, 0) for each in lists) for amounts in lists for name in amounts}
