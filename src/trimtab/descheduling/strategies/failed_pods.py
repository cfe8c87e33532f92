"""RemoveFailedPods: clears away pods in the Failed phase."""

from datetime import datetime

from trimtab.descheduling.arguments import Problems, ScopedArgs, not_negative
from trimtab.descheduling.goals import Restart
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.strategies.container_states import exit_codes, state_reasons
from trimtab.objects.pod import Pod


class Args(ScopedArgs, frozen=True):
    exclude_owner_kinds: tuple[str, ...] = ()
    min_pod_lifetime_seconds: int = 3600
    reasons: tuple[str, ...] = ()
    exit_codes: tuple[int, ...] = ()
    including_init_containers: bool = False

    def problems(self) -> Problems:
        yield from not_negative("minPodLifetimeSeconds", self.min_pod_lifetime_seconds)


class RemoveFailedPods(Strategy):
    args: Args
    Args = Args

    def deschedule(self, planner: Planner) -> None:
        in_scope = self.args.scope()
        for pod in planner.pods(finished=True):
            if pod.phase == "Failed" and in_scope(pod) and self._is_old(pod, planner.now) and self._matches(pod):
                reason = pod.status.reason
                planner.try_move(pod, Restart(f"it has failed ({reason})" if reason else "it has failed"))

    def _is_old(self, pod: Pod, now: datetime) -> bool:
        age = (now - pod.created).total_seconds() if pod.created else 0
        return age >= self.args.min_pod_lifetime_seconds

    def _matches(self, pod: Pod) -> bool:
        args, status = self.args, pod.status
        containers = status.containers + (status.init_containers if args.including_init_containers else ())
        if any(owner.kind in args.exclude_owner_kinds for owner in pod.owners):
            return False
        if args.reasons and {status.reason, *state_reasons(containers)}.isdisjoint(args.reasons):
            return False
        return not args.exit_codes or not exit_codes(containers).isdisjoint(args.exit_codes)
