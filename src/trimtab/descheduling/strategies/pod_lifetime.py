"""PodLifeTime: restarts pods that are too old, or that are in a given state."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from trimtab.descheduling.arguments import Names, Problems, ScopedArgs, not_negative, one_of
from trimtab.descheduling.goals import Goal, Restart
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.strategies.container_states import exit_codes, state_reasons
from trimtab.descheduling.wording import count, duration
from trimtab.formats.spec import Spec
from trimtab.objects.pod import Condition, Pod

_STATES = (
    *("Running", "Pending", "Succeeded", "Failed", "Unknown"),
    *("NodeAffinity", "NodeLost", "Shutdown", "UnexpectedAdmissionError"),
    *("PodInitializing", "ContainerCreating", "ImagePullBackOff", "CrashLoopBackOff", "ErrImagePull"),
    *("CreateContainerConfigError", "CreateContainerError", "InvalidImageName"),
    *("OOMKilled", "Error", "Completed", "DeadlineExceeded", "Evicted", "ContainerCannotRun", "StartError"),
)


class ConditionFilter(Spec, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    min_time_since_last_transition_seconds: int | None = None

    def problems(self) -> Problems:
        if self == ConditionFilter():
            yield "type", "set at least one of type, status, reason and minTimeSinceLastTransitionSeconds"
        yield from not_negative("minTimeSinceLastTransitionSeconds", self.min_time_since_last_transition_seconds)

    def matches(self, condition: Condition, now: datetime) -> bool:
        fields = ((self.type, condition.type), (self.status, condition.status), (self.reason, condition.reason))
        if any(wanted and wanted != actual for wanted, actual in fields):
            return False
        least, since = self.min_time_since_last_transition_seconds, condition.last_transition_time
        return least is None or (since is not None and (now - since).total_seconds() >= least)


class Args(ScopedArgs, frozen=True):
    owner_kinds: Names = Names()
    max_pod_life_time_seconds: int | None = None
    states: tuple[str, ...] = ()
    conditions: tuple[ConditionFilter, ...] = ()
    exit_codes: tuple[int, ...] = ()
    including_init_containers: bool = False
    including_ephemeral_containers: bool = False

    def problems(self) -> Problems:
        if self.max_pod_life_time_seconds is None and not (self.states or self.conditions or self.exit_codes):
            yield "maxPodLifeTimeSeconds", "set at least one of maxPodLifeTimeSeconds, states, conditions and exitCodes"
        yield from not_negative("maxPodLifeTimeSeconds", self.max_pod_life_time_seconds)
        yield from one_of("states", self.states, _STATES)


class PodLifeTime(Strategy):
    args: Args
    Args = Args

    def deschedule(self, planner: Planner) -> None:
        in_scope, now, limit = self.args.scope(), planner.now, self.args.max_pod_life_time_seconds
        pods = [pod for pod in planner.pods(finished=True) if in_scope(pod) and self._matches(pod, now)]
        oldest_first = sorted(pods, key=lambda pod: pod.created or now)
        wanted = [pod for pod in oldest_first if limit is None or _age(pod, now) > limit]
        self.offer(planner.by_availability(wanted), planner)
        if pods and not wanted:
            oldest = duration(_age(oldest_first[0], now))
            planner.note(f"the oldest of {count(len(pods), 'pod')} is {oldest} old, against {duration(limit or 0)}")

    def offer(self, pods: Sequence[Pod], planner: Planner) -> None:
        for pod in pods:
            planner.try_move(pod, self._goal(pod, planner.now))

    def _goal(self, pod: Pod, now: datetime) -> Goal:
        applies = partial(self._matches, now=now)
        if (limit := self.args.max_pod_life_time_seconds) is None:
            return Restart("its state matches the policy", applies)
        return Restart(f"it is {duration(_age(pod, now))} old, and the limit is {duration(limit)}", applies)

    def _matches(self, pod: Pod, now: datetime) -> bool:
        args, kinds = self.args, {owner.kind for owner in pod.owners}
        if not kinds.isdisjoint(args.owner_kinds.exclude):
            return False
        if args.owner_kinds.include and kinds.isdisjoint(args.owner_kinds.include):
            return False
        return not (args.states or args.conditions or args.exit_codes) or self._status_matches(pod, now)

    def _status_matches(self, pod: Pod, now: datetime) -> bool:
        args, status = self.args, pod.status
        containers = status.containers + (status.init_containers if args.including_init_containers else ())
        ephemeral = status.ephemeral_containers if args.including_ephemeral_containers else ()
        if args.states and {pod.phase, status.reason, *state_reasons(containers + ephemeral)}.isdisjoint(args.states):
            return False
        if args.exit_codes and exit_codes(containers).isdisjoint(args.exit_codes):
            return False
        pairs = ((wanted, condition) for wanted in args.conditions for condition in status.conditions)
        return not args.conditions or any(wanted.matches(condition, now) for wanted, condition in pairs)


def _age(pod: Pod, now: datetime) -> int:
    return int((now - pod.created).total_seconds()) if pod.created else 0
